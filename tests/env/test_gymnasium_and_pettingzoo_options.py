"""The settings that every form of environment takes, and where each form's matches come from."""

import copy
import json
import multiprocessing
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from one_seat import SUDDEN, Lowest
from pettingzoo.test import api_test, parallel_api_test

from eights_env import Game, InputError, Rules, env, history, observation, parallel_env
from eights_env.cards import PASS

ID = "eights_env:CrazyEights-v1"
POSITION = "hands: 4D 5D / 9H 8S 2C\ntop: 9C\nturn: 1"
FORCED = Rules.preset("must-play", players=3, hand_size=2, target=40)


@pytest.mark.parametrize("rules", [FORCED, SUDDEN.replace(target=40, voluntary_draw="never")], ids=["3", "4"])
def test_pettingzoo_skips_forced_moves_and_keeps_their_rewards(rules):
    aec = env(rules, "points", skip_forced=True, observations="float32", history=5)
    for seed in range(8):
        aec.reset(seed)
        game, owed, paid = Game(rules, seed), np.zeros(rules.players), dict.fromkeys(aec.agents, 0.0)
        while not game.done:
            game.step(game.legal_actions[0])
            owed += game.rewards("points")
        for turn, agent in enumerate(aec.agent_iter()):
            obs, reward, over, _, _ = aec.last()
            view = aec.game.view(aec.possible_agents.index(agent))
            assert aec.observation_space(agent).contains(obs)
            assert np.array_equal(obs["observation"], observation.scaled(view.observation))
            assert np.array_equal(obs["history"], history.from_view(view, 5))
            assert obs["action_mask"].sum() != 1 or turn == 0
            paid[agent] += reward
            aec.step(None if over else obs["action_mask"].argmax())
        assert list(paid.values()) == pytest.approx(owed)
        assert aec.state_space.contains(aec.state())


@pytest.mark.filterwarnings("ignore")
def test_pettingzoos_checkers_pass_with_every_setting_on():
    settings = {"target": None, "observations": "float32", "history": 4, "skip_forced": True}
    api_test(env(**settings), 50)
    parallel_api_test(parallel_env(**settings), 50)


def test_pettingzoo_starts_from_a_position():
    parallel = parallel_env()
    obs, infos = parallel.reset(3, {"position": POSITION})
    assert infos["player_0"]["active_agent"] == "player_1"
    assert parallel.unwrapped.game.to_text() == Game.from_text(POSITION, seed=3).to_text()
    assert np.array_equal(obs["player_1"]["observation"], Game.from_text(POSITION).view().observation)
    with pytest.warns(UserWarning, match="did you mean 'position'"):
        parallel.reset(options={"positon": POSITION})


def test_a_loop_over_agent_iter_must_step():
    aec = env()
    aec.reset(0)
    with pytest.raises(RuntimeError, match="step"):
        list(aec.agent_iter(3))
    assert next(iter(aec.agent_iter())) == aec.agent_selection


def first_cards(made, **seed):
    obs = made.reset(**seed)
    obs = made.observe("player_0") if obs is None else obs[0]
    while isinstance(obs, dict):
        obs = obs.get("player_0", obs.get("observation"))
    return obs.tobytes()


FORMS = {
    "aec": env,
    "parallel": parallel_env,
    "single": lambda: gymnasium.make(ID),
    "vector": lambda: gymnasium.make_vec(ID, 2),
}


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda made: pickle.loads(pickle.dumps(made))])
@pytest.mark.parametrize("form", FORMS)
def test_copies_deal_alike_only_if_seeded(form, clone):
    made = FORMS[form]()
    for _ in range(2):  # before any reset, and after an unseeded one
        assert len({first_cards(each) for each in (clone(made), clone(made), made)}) == 3
    first_cards(made, seed=1)
    assert len({first_cards(each) for each in (clone(made), clone(made), made)}) == 1


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_forks_of_a_never_seeded_env_deal_differently():
    single = gymnasium.make(ID)
    single.reset()
    envs = gymnasium.vector.AsyncVectorEnv([lambda: single] * 2, context="fork")
    obs, _ = envs.reset()
    envs.close()
    assert not np.array_equal(*obs)


def test_a_generator_that_the_user_assigned_counts_as_a_seed():
    single = gymnasium.make(ID)
    single.np_random = np.random.default_rng(0)
    assert first_cards(copy.deepcopy(single)) == first_cards(single)


def test_same_step_autoreset_is_as_in_gymnasiums_own_vector_env():
    settings = {"rules": SUDDEN.replace(hand_size=2), "opponents": Lowest, "history": 3}
    mode = {"autoreset_mode": AutoresetMode.SAME_STEP}
    native, looped = (
        gymnasium.make_vec(ID, 1, **settings, **mode),
        gymnasium.make_vec(ID, 1, "sync", mode, **settings),
    )
    assert native.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    assert gymnasium.make_vec(ID, 1).metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    (_, infos), _, finished = native.reset(seed=3), looped.reset(seed=3), 0
    for _ in range(120):
        actions = infos["action_mask"].argmax(axis=1)
        ours, theirs = native.step(actions), looped.step(actions)
        infos, finished = ours[4], finished + ours[2].sum()
        for step in (ours, theirs):
            step[4]["final_obs"] = list(step[4].get("final_obs", ()))
        np.testing.assert_equal(ours, theirs)
    assert finished > 3


def test_without_autoreset_a_finished_env_waits_for_its_reset():
    envs = gymnasium.make_vec(ID, 2, autoreset_mode="Disabled")
    actions = envs.reset(seed=0)[1]["action_mask"].argmin(axis=1)
    done = envs.step(actions)[2]
    with pytest.raises(ResetNeeded, match="reset_mask"):
        envs.step(actions)
    assert not envs.step(envs.reset(options={"reset_mask": done})[1]["action_mask"].argmax(axis=1))[2].any()
    with pytest.raises(InputError, match="autoreset_mode must be"):
        gymnasium.make_vec(ID, 2, autoreset_mode="never")


def test_each_env_of_a_vector_may_have_its_own_position():
    envs = gymnasium.make_vec(ID, 2, observations="int8")
    usual, _ = envs.reset(seed=0)
    obs, _ = envs.reset(seed=0, options={"position": [POSITION, None]})
    assert np.array_equal(obs, [Game.from_text(POSITION).view().observation, usual[1]])
    with pytest.raises(InputError, match="each of 2 envs"):
        envs.reset(options={"position": [POSITION]})


def test_torchrls_offer_of_frameskip_is_refused_as_python_would():
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'"):
        gymnasium.make(ID, frameskip=1)


@pytest.mark.parametrize("passes", [False, True])
def test_off_turn_a_parallel_mask_is_empty_unless_asked_to_offer_pass(passes):
    parallel = parallel_env(target=None, hand_size=2, pass_off_turn=passes)
    obs, infos = parallel.reset(0)
    while parallel.agents:
        obs, *_, infos = parallel.step({agent: own["action_mask"].argmax() for agent, own in obs.items()})
        for agent, own in obs.items():
            on_turn = agent == infos[agent]["active_agent"]
            legal = parallel.unwrapped.game.legal_actions if on_turn else (PASS,) * passes
            assert tuple(own["action_mask"].nonzero()[0]) == legal


def test_first_infos_name_the_active_agent_but_list_no_text_for_torchrl():
    parallel = parallel_env()
    first = parallel.reset(0)[1]["player_0"]
    for info in (first, copy.deepcopy(first), pickle.loads(pickle.dumps(first))):
        assert not list(info.items())
        assert info == dict(info) == {"active_agent": parallel.unwrapped.agent_selection}
        assert "player_" in json.dumps(dict(info))
