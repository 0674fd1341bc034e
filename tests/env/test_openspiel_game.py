"""Our game inside OpenSpiel. `make bench-reference` runs CFR+ and NFSP on the whole of `tiny`."""

import pickle

import numpy as np
import pyspiel
import pytest
from open_spiel.python import rl_environment
from open_spiel.python.algorithms import cfr, exploitability, ismcts, mcts

from eights_agents import arena, exact
from eights_env import Batch, Game, InputError, Rules
from eights_env._agent import Player
from eights_env.openspiel import BotAgent, PolicyAgent, load_game

TABLES = [
    Rules.preset("tiny", empty_stock="reshuffle", draw_two_rank="7", max_moves=30),
    Rules.preset("queen-of-spades", players=3, target=None, penalty_cards={"QS": 5, "3": 1}, max_moves=30),
    Rules.preset("mau-mau", decks=2, last_card_penalty=2, max_hands=3, max_moves=12),
]


def states_of(game, rng):
    state = game.new_initial_state()
    while not state.is_terminal():
        if not state.is_chance_node():
            yield state
        state.apply_action(rng.choice(state.legal_actions()))


@pytest.mark.parametrize("rules", TABLES)
def test_it_passes_openspiels_own_checks_and_survives_as_text(rules):
    game = load_game(rules)
    assert pyspiel.load_game(str(game)).rules == pickle.loads(pickle.dumps(game)).rules == rules
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)


def test_parameters_change_a_preset():
    given = {"preset": "tiny", "suits": 4, "hand_size": 0, "ranks": "23456789", "stacking": False}
    assert pyspiel.load_game("eights_env", given).rules == Rules.preset(
        "tiny", suits=4, hand_size=None, ranks="23456789", stacking=False
    )
    with pytest.raises(InputError, match="chance"):
        load_game("tiny").new_initial_state().apply_action(0)


@pytest.mark.parametrize("rules", TABLES)
def test_resampling_changes_only_what_is_hidden(rules):
    rng, changed = np.random.default_rng(0), 0
    for _ in range(2):
        for state in states_of(load_game(rules), rng):
            player = int(rng.integers(rules.players))
            twin = state.resample_from_infostate(player, rng.random)
            for seen in ("information_state_string", "information_state_tensor", "observation_string"):
                assert getattr(twin, seen)(player) == getattr(state, seen)(player)
            changed += str(twin) != str(state)
    assert changed


def test_a_view_from_any_chair_becomes_the_same_state():
    rules, rng = TABLES[2], np.random.default_rng(0)
    game, played = load_game(rules), Game(rules, seed=3)
    while not played.done:
        assert game.state_from(played.view(), 0).view().information_state == played.view().information_state
        played.step(rng.choice(played.legal_actions))


@pytest.fixture(scope="module")
def trained():
    game = load_game("tiny", ranks="678", hand_size=1, voluntary_draw="limited", max_moves=4)
    solver = cfr.CFRPlusSolver(game)
    solver.evaluate_and_update_policy()
    solver.evaluate_and_update_policy()
    return game, solver.average_policy()


def test_our_exploitability_of_its_cfr_is_its_own(trained):
    game, policy = trained
    ours = exact.exploitability(PolicyAgent(game, policy), game.rules)
    assert ours.exploitability > 0.001
    assert ours.exploitability == pytest.approx(exploitability.nash_conv(game, policy) / 2, abs=1e-12)


def test_its_bots_enter_the_arena_and_batches():
    game, rng = load_game("tiny"), np.random.RandomState(0)
    agent = BotAgent(
        game, ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 2, 5, random_state=rng)
    )
    result = arena.run([agent, "uniform"], rules="tiny", games=10, seed=0)
    assert (result.games, result.agents[0].forfeits) == (10, 0)
    with pytest.raises(InputError, match="the preset tiny"):
        arena.run([agent, "uniform"], rules="small", games=2)
    batch = Batch("tiny", 4, seed=0, history=agent.history)
    for _ in range(8):
        batch.step(Player(agent).moves(batch, np.arange(4)))


def test_the_compiled_ismcts_is_refused_before_it_can_crash():
    bot = pyspiel.ISMCTSBot(0, pyspiel.RandomRolloutEvaluator(1, 0), 2.0, 20)
    with pytest.raises(InputError, match=r"algorithms\.ismcts"):
        BotAgent(load_game("tiny"), bot)


def test_its_rl_environment_pays_the_engines_rewards():
    env = rl_environment.Environment(load_game("tiny"))
    step = env.reset()
    while not step.last():
        step = env.step([step.observations["legal_actions"][step.current_player()][0]])
    assert tuple(step.rewards) == env.get_state._node.game.rewards()
