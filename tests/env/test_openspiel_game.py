"""Our game inside OpenSpiel. `make bench-reference` runs CFR+ on the whole of `tiny`."""

import pickle

import gymnasium
import numpy as np
import pyspiel
import pytest
from open_spiel.python import rl_agent_policy, rl_environment
from open_spiel.python.algorithms import cfr, exploitability, ismcts, mcts
from open_spiel.python.bots.uniform_random import UniformRandomBot

from eights_agents import arena, exact
from eights_env import Game, InputError, Rules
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
    envs = gymnasium.make_vec("eights_env:CrazyEights-v1", 4, rules="tiny", opponents=agent)
    (_, infos), finished = envs.reset(seed=0), 0
    while finished < 4:
        _, _, done, _, infos = envs.step(infos["action_mask"].argmax(axis=1))
        finished += done.sum()


PYTHON_BOTS = {
    "ismcts": lambda game: ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(), 2, 4),
    "mcts": lambda game: mcts.MCTSBot(game, 2, 4, mcts.RandomRolloutEvaluator()),
    "uniform": lambda game: lambda player: UniformRandomBot(player, np.random),
}


@pytest.mark.parametrize("name", PYTHON_BOTS)
def test_its_python_bots_follow_the_agents_seed(name):
    game, games = load_game("small"), (Game("small", seed) for seed in range(40))
    views = [played.view() for played in games if len(played.legal_actions) > 1][:12]

    def moves(seed):
        agent = BotAgent(game, PYTHON_BOTS[name](game))
        agent.reset(seed)
        return [agent.act(view) for view in views]

    assert moves(1) == moves(1) != moves(2)


def test_a_resampler_of_the_users_own_is_kept():
    game, asked = load_game("small"), []
    bot = PYTHON_BOTS["ismcts"](game)
    bot.set_resampler(lambda state, player: asked.append(player) or state.clone())
    arena.run([BotAgent(game, bot), "uniform"], "small", games=2, seed=0)
    assert asked


@pytest.mark.parametrize(
    "make",
    [
        lambda player: pyspiel.make_uniform_random_bot(player, 1),
        lambda player: UniformRandomBot(player, np.random.RandomState(0)),
    ],
)
def test_bots_for_one_player_id_play_every_seat_if_made_for_each(make):
    game = load_game("tiny")
    assert arena.run([BotAgent(game, make), "uniform"], "tiny", games=40, seed=1).forfeits == 0
    with pytest.raises(InputError, match="one player id"):
        BotAgent(game, make(0))


def test_bots_that_would_crash_or_forfeit_are_refused():
    game, evaluator = load_game("tiny"), pyspiel.RandomRolloutEvaluator(1, 0)
    for bot, advice in (
        (pyspiel.ISMCTSBot(0, evaluator, 2.0, 20), r"algorithms\.ismcts"),
        (pyspiel.MCTSBot(game, evaluator, 2.0, 5, 100, False, 0, False), r"algorithms\.mcts"),
        (lambda player: pyspiel.ISMCTSBot(0, evaluator, 2.0, 20), r"algorithms\.ismcts"),
        (lambda player: UniformRandomBot(0, np.random), "player 1's bot"),
        ("ismcts", "step"),
    ):
        with pytest.raises(InputError, match=advice):
            BotAgent(game, bot)


@pytest.mark.parametrize("preset", ["tiny", "small"])
def test_the_small_games_have_bare_names(preset):
    game = pyspiel.load_game(f"eights_env_{preset}", {"players": 2})
    assert game.rules == pyspiel.load_game(str(game)).rules == Rules.preset(preset)
    assert pyspiel.load_game(f"eights_env_{preset}").rules == game.rules


def test_its_rl_environment_pays_the_engines_rewards():
    env = rl_environment.Environment(load_game("tiny"))
    step = env.reset()
    while not step.last():
        step = env.step([step.observations["legal_actions"][step.current_player()][0]])
    assert tuple(step.rewards) == env.get_state._node.game.rewards()


def test_its_bots_play_in_a_batch_where_penalties_bring_several_cards():
    game = load_game("small", draw_two_rank="7")
    agent = BotAgent(game, lambda player: UniformRandomBot(player, np.random))
    envs = gymnasium.make_vec("eights_env:CrazyEights-v1", 8, rules=game.rules, opponents=agent)
    (_, infos), finished = envs.reset(seed=0), 0
    while finished < 30:
        _, _, done, _, infos = envs.step(infos["action_mask"].argmax(axis=1))
        finished += done.sum()


def test_nfsp_learns_in_it_and_its_average_policy_plays_in_the_arena():
    from open_spiel.python.pytorch import nfsp

    nfsp.set_seed(0)
    game = load_game("tiny")
    env = rl_environment.Environment(game, chance_event_sampler=rl_environment.ChanceEventSampler(seed=0))
    sizes = game.information_state_tensor_size(), game.num_distinct_actions()
    agents = [
        nfsp.NFSP(seat, *sizes, [8], 1000, anticipatory_param=0.5, batch_size=8, min_buffer_size_to_learn=8)
        for seat in range(2)
    ]
    for _ in range(80):
        step = env.reset()
        while not step.last():
            step = env.step([agents[step.observations["current_player"]].step(step).action])
        for agent in agents:
            agent.step(step)
    assert all(agent.loss[0] is not None for agent in agents)
    joint = rl_agent_policy.JointRLAgentPolicy(game, dict(enumerate(agents)), False)
    with agents[0].temp_mode_as(nfsp.MODE.AVERAGE_POLICY), agents[1].temp_mode_as(nfsp.MODE.AVERAGE_POLICY):
        assert arena.run([PolicyAgent(game, joint), "random"], "tiny", games=20, seed=0).forfeits == 0
