"""The dial that weakens a trained bot, and the quick path for a single move."""

from itertools import pairwise

import numpy as np
import pytest

from eights_agents import arena, load
from eights_agents._policy import ModelConfig, Network, PolicyAgent, Weights, save_weights
from eights_env import Batch, Game, InputError, Rules
from eights_env._agent import Player
from eights_env.cards import DRAW, NUM_CARDS

SINGLE = Rules(target=None)


@pytest.fixture(scope="module")
def positions():
    batch, bot = Batch(SINGLE, 512, seed=1), load("random", 0)
    for _ in range(6):
        batch.step(bot.act_batch(*batch.observe()))
    return batch.observe()


def untrained(version=1):
    rng, config = np.random.default_rng(0), ModelConfig(version)
    shapes = config.tensor_shapes((9, 7, 5, 3))
    tensors = {name: rng.normal(0, 0.4, shape).astype(np.float32) for name, shape in shapes.items()}
    return Weights((Network(tensors, temperature=0.7),), {}, config)


def test_full_skill_is_the_bot_itself(positions):
    moves = [load(spec, 3).act_batch(*positions).tolist() for spec in ("hard", "hard(skill=1.000)")]
    assert moves[0] == moves[1] != load("hard", 3, skill=0.5).act_batch(*positions).tolist()


@pytest.mark.parametrize("skill", [-0.1, 1.5, 50, float("nan"), "half", True, None])
def test_a_skill_off_the_dial_is_refused(skill):
    with pytest.raises(InputError, match=r"skill .*0 to 1"):
        load("normal", skill=skill)


@pytest.mark.parametrize("name", ["normal", "hard", "file"])
def test_the_dial_runs_from_random_cards_to_the_bot_and_adds_no_draw(name, positions, tmp_path):
    if name == "file":
        save_weights(name := tmp_path / "bot.safetensors", untrained())
    probs = [load(name, skill=skill).probabilities(*positions) for skill in (0, 0.25, 0.5, 0.75, 1)]
    cards = positions[1][:, :NUM_CARDS]
    can_play = cards.any(axis=1)
    evenly = cards[can_play] / cards[can_play].sum(axis=1, keepdims=True)
    np.testing.assert_allclose(probs[0][can_play, :NUM_CARDS], evenly, atol=1e-6)
    for weaker, stronger in pairwise(probs):
        assert np.allclose(weaker.sum(axis=1), 1)
        assert (weaker[can_play, DRAW] <= stronger[can_play, DRAW]).all()
        assert np.abs(weaker - probs[-1]).sum() > np.abs(stronger - probs[-1]).sum()


def test_a_bot_hoards_for_a_whole_hand_or_not_at_all():
    batch, rows = Batch(SINGLE, 400, seed=2), np.arange(400)
    player, draws = Player(load("hard-1", 0, skill=0.8)), np.zeros(400)
    first = batch.current.copy()
    for _ in range(16):
        can_play, actions = batch.observe()[1][:, :NUM_CARDS].any(axis=1), player.moves(batch, rows)
        draws += can_play & (actions == DRAW) & (batch.current == first)
        batch.step(actions)
    assert 0.4 < (draws == 0).mean() < 0.6  # 0.8 ** 3 of the hands are sharp


def test_without_slots_each_new_hand_is_sharp_or_careless_afresh():
    view = Game.from_text("hands: 9H KS 2D 3D 4D 5D 6D / 7; top: 9C", SINGLE, seed=0).view()
    bot = load("hard-1", 0, skill=0.8)
    expected = bot.probabilities([view.observation], [view.action_mask])[0, DRAW]
    assert 0.2 < expected < 0.8
    assert np.mean([bot.act(view) == DRAW for _ in range(400)]) == pytest.approx(expected, abs=0.08)


def test_a_weakened_bot_repeats_in_the_arena_and_as_text():
    agents = "hard(skill=0.3)", load("hard", skill=0.3)
    one, two = (arena.run([agent, "easy"], SINGLE, games=20, seed=1) for agent in agents)
    assert (one.moves, one.forfeits) == (two.moves, 0)


@pytest.mark.parametrize(
    ("make", "rules"),
    [
        (lambda: load("normal", 5), Rules.preset("action", players=3, last_card_penalty=2)),
        (lambda: load("hard", 5), SINGLE),
        (lambda: PolicyAgent(untrained(2), 5), Rules.preset("mau-mau")),
    ],
)
def test_a_single_move_is_that_of_a_batch_of_one(make, rules):
    single, batched, game = make(), make(), Game(rules, seed=0)
    for move in range(300):
        game = Game(rules, seed=move) if game.done else game
        view = game.view()
        action = single.act(view)
        assert [action] == batched.act_batch([view.observation], [view.action_mask]).tolist()
        game.step(action)
