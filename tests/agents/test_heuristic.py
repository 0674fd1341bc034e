import numpy as np
import pytest

from eights_agents import Heuristic, arena, load
from eights_agents._bots.heuristic import Hoarder
from eights_env import Batch, Game, Rules, View
from eights_env.cards import CALL, DRAW, PASS, action_text

SENSIBLE = ["random", "easy", "watcher", "normal"]
EVERYTHING = Rules.preset("action", players=5, decks=2, last_card_penalty=2, finish_on_eight=False)


def choices(agent, view):
    return {
        action_text(action) for action in agent.act_batch([view.observation] * 60, [view.action_mask] * 60)
    }


def only(tip=None):
    tips = dict.fromkeys(("keep_eights", "longest_suit", "watch", "dump"), False)
    return Heuristic(**tips | ({tip: True} if tip else {}), seed=1)


def test_keeps_an_eight_until_stuck():
    view = View.from_text("hand: 8S 4C 2D; others: 5; top: 9C")
    assert choices(only("keep_eights"), view) == {"4C"}
    assert choices(only(), view) == {"4C", "8S"}
    assert choices(only("keep_eights"), View.from_text("hand: 8S 2D; others: 5; top: 9C")) == {"8S"}


def test_changes_by_rank_into_its_longest_suit():
    view = View.from_text("hand: 9H 2H 3H 4C; others: 5; top: 9C")
    assert choices(only("longest_suit"), view) == {"9H"}
    assert choices(only(), view) == {"9H", "4C"}


def test_leads_what_the_next_player_drew_on():
    game = Game.from_text("hands: 4S 5S 6D / KD 2H 3C; top: KH", Rules(draw_limit=1))
    game._stack_step(DRAW, [3])  # 2S, which does not fit
    game.step("pass")
    assert choices(only("watch"), game.view()) == {"2H"}
    assert choices(only(), game.view()) == {"2H", "KD"}


def test_dumps_high_cards_only_when_someone_is_about_to_go_out():
    assert choices(only("dump"), View.from_text("hand: KC 2C 5D; others: 1; top: 9C")) == {"KC"}
    assert choices(only("dump"), View.from_text("hand: KC 2C 5D; others: 6; top: 9C")) == {"KC", "2C"}


def test_names_its_longest_suit():
    game = Game.from_text("hands: 8S 2D 3D 4H / 5; top: 9C", seed=0)
    game.step("8S")
    assert choices(load("easy"), game.view()) == {"diamonds"}


@pytest.mark.parametrize("name", SENSIBLE)
def test_answers_a_two(name):
    view = View.from_text("hand: 2H 5D 6D; others: 4; top: 2C; penalty: 2", "action")
    assert choices(load(name, seed=0), view) == {"2H"}


@pytest.mark.parametrize("name", [*SENSIBLE, "hard", "uniform"])
@pytest.mark.parametrize(
    "rules", [EVERYTHING, Rules(voluntary_draw="free", draw_limit=2, empty_stock="pass")]
)
def test_plays_legally_calls_last_card_and_draws_only_when_stuck(name, rules):
    agent, batch = load(name, seed=0), Batch(rules, 64, seed=3)
    missed_calls = needless = 0
    for _ in range(150):
        observations, masks = batch.observe()
        actions = agent.act_batch(observations, masks)
        missed_calls += np.sum((masks[:, CALL] == 1) & (actions != CALL))
        needless += np.sum(masks[:, :52].any(axis=1) & np.isin(actions, (DRAW, PASS)))
        batch.step(actions)
    assert name == "uniform" or missed_calls == 0
    assert name == "hard" or (needless > 0) == (name == "uniform")


@pytest.mark.parametrize("name", [*SENSIBLE, "hard", "uniform"])
def test_refuses_wrong_shapes_and_has_no_move_off_turn(name):
    agent, game = load(name), Game(seed=0)
    waiting = game.view(1 - game.current)
    assert agent.act_batch([waiting.observation], [waiting.action_mask]).tolist() == [-1]
    assert agent.act_batch(waiting.observation[None][:0], waiting.action_mask[None][:0]).shape == (0,)
    with pytest.raises(ValueError, match="not its turn"):
        agent.act(waiting)
    with pytest.raises(ValueError, match="must have shapes"):
        agent.act_batch(np.zeros((2, 7)), np.zeros((2, 59)))


def test_a_hoarder_draws_up_to_its_depth():
    view = View.from_text("hand: 4C 5C 6C; others: 5; top: 9C")
    assert choices(Hoarder(4), view) == {"draw"}
    assert "draw" not in choices(Hoarder(3), view)


@pytest.mark.parametrize(("better", "worse", "least"), [("easy", "random", 0.61), ("watcher", "easy", 0.54)])
def test_strength_on_single_hands(better, worse, least):
    result = arena.run([better, worse], Rules(target=None), games=60_000, seed=11)
    assert result.agents[0].interval[0] > least


def test_a_users_subclass_does_not_inherit_the_declarations():
    class Mine(Heuristic):
        pass

    class Declared(Heuristic):
        side_by_side = True

    class Child(Declared):
        pass

    found = [(each.remembers, each.side_by_side) for each in (Heuristic, Mine, Child)]
    assert found == [(False, True), (None, None), (None, True)]
