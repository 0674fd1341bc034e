import copy
import pickle
import random
import subprocess
import sys
from functools import partial

import numpy as np
import pettingzoo
import pytest
from gymnasium.error import ResetNeeded
from one_seat import SUDDEN, TABLES, played_out, table_name
from pettingzoo import test as upstream

from eights_env import IllegalAction, Rules, env, observation, parallel_env
from eights_env.cards import DRAW, NUM_ACTIONS

# PettingZoo excuses its own card games from these by name.
pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning",
    "ignore:Observation space for each agent probably should be",
    "ignore:Action mask numpy array is all zeros",
)
every_table = pytest.mark.parametrize("rules", [*TABLES, SUDDEN], ids=table_name)


def trace(aec, steps=2**63):
    """Play the lowest actions, and list all that `last` returned."""
    obs = []
    for agent in aec.agent_iter(steps):
        now, reward, done, truncated, _ = aec.last()
        assert truncated is False
        obs.append((agent, reward, now["observation"].tobytes()))
        aec.step(None if done else now["action_mask"].argmax())
    return obs


@every_table
@pytest.mark.parametrize("reward", ["win", "points"])
def test_upstream_checks_pass(rules, reward):
    rules = rules.replace(last_card_penalty=rules.players % 2)
    upstream.api_test(env(rules, reward), num_cycles=100)
    upstream.seed_test(partial(env, rules, reward), num_cycles=50)
    upstream.parallel_api_test(parallel_env(rules, reward), num_cycles=100)
    # These two play unmasked actions.
    upstream.parallel_seed_test(partial(parallel_env, rules, reward, "forfeit"))
    upstream.state_test(env(rules, reward, "forfeit"), parallel_env(rules, reward))


def test_the_upstream_render_check_passes(capsys):
    upstream.render_test(partial(env, players=3))
    assert capsys.readouterr().out


@pytest.mark.parametrize("kind", ["aec", "parallel"])
def test_it_is_in_the_registry(kind):
    made = pettingzoo.make(kind, "eights_env/crazy_eights-v0", rules="action", players=5)
    assert made.possible_agents == [f"player_{seat}" for seat in range(5)]
    assert made.unwrapped.rules == Rules.preset("action", players=5)


@every_table
@pytest.mark.parametrize("reward", ["win", "points"])
def test_each_seat_is_paid_what_the_engine_pays_it(rules, reward):
    aec, parallel = env(rules, reward), parallel_env(rules, reward)
    for seed in range(4):
        game, paid = played_out(rules, seed, reward)
        aec.reset(seed)
        through_last = dict.fromkeys(aec.agents, 0.0)
        for agent, amount, _ in trace(aec):
            through_last[agent] += amount
        assert list(through_last.values()) == pytest.approx(paid)
        assert aec.unwrapped.game.results == game.results

        obs, infos = parallel.reset(seed)
        in_parallel = np.zeros(rules.players)
        while parallel.agents:
            mover = infos["player_0"]["active_agent"]
            obs, rewards, _, _, infos = parallel.step({mover: obs[mover]["action_mask"].argmax()})
            in_parallel += list(rewards.values())
        assert in_parallel == pytest.approx(paid)
        assert {info["active_agent"] for info in infos.values()} == {None}
        assert tuple(seat for seat, info in enumerate(infos.values()) if info["is_success"]) == game.winners


def test_observations_and_state_are_the_seats_own_views():
    aec = env(TABLES[1])
    aec.reset(0)
    while not aec.game.done:
        views = [aec.game.view(seat) for seat in range(3)]
        assert np.array_equal(aec.state().reshape(3, observation.SIZE), [view.observation for view in views])
        for agent, view in zip(aec.agents, views, strict=True):
            assert np.array_equal(aec.observe(agent)["observation"], view.observation)
            assert aec.observe(agent)["action_mask"].any() == (agent == aec.agent_selection)
        trace(aec, 1)


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_hidden_cards_change_nothing_that_the_mover_sees(mode):
    tables = []
    for others in ("4D 5D / 6C 7S KH", "QS 2H / AD 3C 8C"):
        aec = env(players=3, render_mode=mode)
        aec.reset(0, {"position": f"hands: 9H 8S / {others}; top: 9C"})
        tables.append(aec)
    np.testing.assert_equal(*((aec.last(), aec.render()) for aec in tables))
    assert not np.array_equal(*(aec.state() for aec in tables))


def test_just_the_masked_actions_are_accepted_and_a_refusal_changes_nothing():
    aec = env(TABLES[1])
    aec.reset(1)
    while not aec.game.done:
        before = aec.last()
        for action in (*np.flatnonzero(before[0]["action_mask"] == 0), NUM_ACTIONS, -1, None):
            with pytest.raises(IllegalAction, match="may choose from"):
                aec.step(action)
        np.testing.assert_equal(aec.last(), before)
        trace(aec, 1)


def test_a_forfeit_has_one_loser_and_sums_to_zero():
    aec = env(players=4, illegal="forfeit")
    aec.reset(0)
    offender = aec.agent_selection
    with pytest.raises(ValueError, match="not an action"):
        aec.step(None)
    aec.step("call")
    assert [agent for agent, info in aec.infos.items() if info["forfeit"]] == [offender]
    paid = {agent: amount for agent, amount, _ in trace(aec)}
    assert paid == {agent: -1 if agent == offender else 1 / 3 for agent in aec.possible_agents}


def test_stalling_players_terminate():
    aec = env(voluntary_draw="free", max_moves=20, max_hands=2, scoring="wins")
    aec.reset(0)
    for _ in range(40):
        aec.step(DRAW)
    assert [result.ending for result in aec.game.results] == ["stalled"] * 2
    assert all(aec.terminations.values())


def test_a_seed_repeats_over_unseeded_resets_and_in_a_used_env():
    def run(aec):
        matches = []
        for seed in (3, None, None):
            random.seed()
            np.random.seed()  # noqa: NPY002
            aec.reset(seed)
            matches.append(tuple(trace(aec)))
        return matches

    used = env(TABLES[1])
    used.reset(9)
    while not used.last()[0]["action_mask"][54]:  # leave it with a suit to name
        trace(used, 1)
    matches = run(used)
    assert matches == run(env(TABLES[1]))
    assert len(set(matches)) == 3


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda aec: pickle.loads(pickle.dumps(aec))])
def test_a_copy_goes_on_as_the_original_does(clone):
    aec = env(TABLES[2], "points")
    aec.reset(0)
    trace(aec, 25)
    twin = clone(aec)
    assert trace(twin) == trace(aec) != []
    aec.reset(), twin.reset()
    assert trace(twin) == trace(aec)


def test_misuse_is_named():
    with pytest.raises(ValueError, match="did you mean 'draw_limit'"):
        env(drawlimit=1)
    with pytest.raises(ValueError, match="did you mean 'rgb_array'"):
        parallel_env(render_mode="rgb")
    with pytest.raises(ValueError, match=r"'seed' \(give it to reset\)"):
        env(seed=1)
    with pytest.raises(ValueError, match="reveal must be"):
        env(reveal="no")
    parallel = parallel_env()
    parallel.reset()
    with pytest.raises(ValueError, match="a dict by agent"):
        parallel.step(DRAW)
    for call in (env().agent_iter, env().last, env().state, partial(env().step, 0)):
        with pytest.raises(ResetNeeded):
            call()


def test_importing_the_package_gives_its_public_modules():
    script = "import eights_env as e; e.cards.DRAW, e.observation.SIZE, e.records.read, e.rendering.ansi"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_importing_the_package_loads_neither_pytorch_nor_a_compiler():
    script = (
        "import sys, eights_env; eights_env.env(); print({'torch', 'numba', 'llvmlite'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
