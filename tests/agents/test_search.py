import subprocess
import sys

import numpy as np
import pytest

from eights_agents import Search
from eights_env import Batch, Game, Rules, View, observation
from eights_env._agent import named_agent
from eights_env._sampling.knowledge import knowledge_in
from eights_env.cards import action_text

RULE_SETS = [
    Rules(),
    Rules.preset("action", players=3, last_card_penalty=2, starter="acts", scoring="penalty"),
    Rules.preset("draw-one", players=4, scoring="wins", target=3, finish_on_eight=False),
    Rules.preset("must-play", players=8, empty_stock="pass"),
    Rules.preset("eight-card", players=6),
    Rules(players=5, decks=2, voluntary_draw="free", hand_size=18, max_moves=150),
]


@pytest.mark.parametrize("rules", RULE_SETS)
def test_it_plays_legally_from_a_faithful_picture_of_the_game(rules):
    batch, agent = Batch(rules, 4, seed=0), Search(8, seed=0)
    for step in range(250):
        seen, masks = batch.observe()
        known = knowledge_in(seen[0], masks[0].nonzero()[0])
        view = Game._from_state(known.rules, known.state).view(0)
        assert known.rules == rules
        assert np.array_equal(view.observation, seen[0])
        assert np.array_equal(view.action_mask, masks[0])
        batch.step(agent.act_batch(seen, masks) if step % 2 else batch.random_actions())


def test_it_repeats_under_a_seed_in_either_form():
    batch = Batch(size=30, seed=1)
    seen, masks = batch.observe()
    agent = Search(10, seed=5)
    first = agent.act_batch(seen, masks).tolist()
    agent.reset(5)
    assert [agent.act(batch.game(row).view()) for row in range(30)] == first
    agent.reset(6)
    assert agent.act_batch(seen, masks).tolist() != first


@pytest.mark.parametrize(
    ("position", "best"),
    [
        # Only the change of suit stops the other seat from going out.
        ("hand: 9H 4C 5H; others: KC; top: 9C; stock: none; rules: classic empty_stock=pass", "9H"),
        (
            "hand: 4C 5C 6D; others: KC; top: 8S; naming: yes; stock: none; rules: classic empty_stock=pass",
            "diamonds",
        ),
        # The skip leaves the last card to follow at once.
        ("hand: JC 4C; others: 1; top: 9C; rules: action", "JC"),
        ("hand: 4C 5D; others: 5; top: 9C; rules: classic last_card_penalty=2", "call"),
        ("hand: 4D 5D; others: 5; top: 9C", "draw"),
        # The hand is lost, so it sheds what would cost most.
        ("hand: 2C KC 3D 4H; others: 8S; top: 9C; stock: none", "KC"),
        ("hand: 2C KC 3D 4H; others: 8S; top: 9C; stock: none; rules: classic scoring=penalty", "KC"),
    ],
)
def test_it_finds_the_plainly_best_move(position, best):
    assert action_text(Search(seed=0).act(View.from_text(position))) == best


@pytest.mark.parametrize(
    ("rules", "opponent", "games"),
    [
        (Rules(target=None), "easy", 500),
        (Rules.preset("action", players=3, scoring="penalty", target=60), "random", 100),
    ],
)
def test_it_wins_more_than_its_share(rules, opponent, games):
    batch, agent, other = (
        Batch(rules, games, seed=2, autoreset=False),
        named_agent("search"),
        named_agent(opponent),
    )
    agent.reset(0)
    other.reset(1)
    while not batch.done.all():
        seen, masks = batch.observe()
        actions, mine = other.act_batch(seen, masks), batch.current == 0
        actions[mine] = agent.act_batch(seen[mine], masks[mine])
        batch.step(actions)
    fair = 1 / rules.players
    assert batch.winners[:, 0].mean() > fair + 2 * np.sqrt(fair * (1 - fair) / games)


def test_rows_without_a_move_get_none():
    seen, masks = Batch(size=2, seed=0).observe()
    assert Search().act_batch(seen, 0 * masks).tolist() == [-1, -1]
    assert Search().act_batch(seen[:0], masks[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("part", "value", "cause"),
    [
        ("stock_size", 3, "do not add up"),
        ("hand", -1, "out of range"),
        ("current", 1, "turn"),
        ("players", 0, "players"),
    ],
)
def test_an_impossible_observation_is_refused(part, value, cause):
    view = View.from_text("hand: 9H 4C 5H; others: 3; top: 9C")
    view.observation[observation.SLICES[part]] = value
    with pytest.raises(ValueError, match=cause):
        Search().act(view)


def test_a_mask_of_another_position_is_refused():
    view = View.from_text("hand: 9H 4C 5H; others: 3; top: 9C")
    view.action_mask[0] = 1
    with pytest.raises(ValueError, match="mask offers"):
        Search().act(view)


@pytest.mark.parametrize("playouts", [0, 10**7, 1.5])
def test_a_bad_budget_is_refused(playouts):
    with pytest.raises(ValueError, match="playouts must be"):
        Search(playouts)


def test_numba_waits_for_the_first_decision():
    code = "import sys; from eights_agents import Search; Search(); sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
