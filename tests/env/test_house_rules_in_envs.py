"""Every environment under observation version 2, whether the rules need it or it is asked for."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

import eights_env
from eights_env import InputError, Rules, observation
from eights_env.sb3 import EightsVecEnv

SIZE = observation.layout(2).size
WAYS = [
    {"rules": "mau-mau", "observations": "int8"},
    {"rules": "tiny", "observations": "float32"},
    {"observation_version": 2},
]


def pettingzoo_aec(**settings):
    env = eights_env.env(**settings)
    env.reset(seed=1)
    assert env.state_space.contains(env.state())
    return env.observation_space("player_0")["observation"], env.observe("player_0")["observation"]


def pettingzoo_parallel(**settings):
    env = eights_env.parallel_env(**settings)
    return env.observation_space("player_0")["observation"], env.reset(seed=1)[0]["player_0"]["observation"]


def single(**settings):
    env = gymnasium.make("CrazyEights-v1", **settings)
    return env.observation_space, env.reset(seed=1)[0]


def vector(**settings):
    env = gymnasium.make_vec("CrazyEights-v1", 2, **settings)
    return env.single_observation_space, env.reset(seed=1)[0][0]


def sb3(**settings):
    env = EightsVecEnv(2, seed=1, **settings)
    return env.observation_space, env.reset()[0]


FORMS = [pettingzoo_aec, pettingzoo_parallel, single, vector, sb3]


@pytest.mark.parametrize("settings", WAYS)
@pytest.mark.parametrize("form", FORMS)
def test_the_space_and_the_observation_are_of_version_2(form, settings):
    space, obs = form(**settings)
    assert (space.shape, space.contains(obs)) == ((SIZE,), True)
    if obs.dtype == np.int8:
        assert observation.read_rules(obs) == Rules.preset(settings.get("rules", "classic"))


@pytest.mark.parametrize("form", FORMS)
def test_asking_for_version_2_only_appends(form):
    assert np.array_equal(form(observation_version=2)[1][: observation.SIZE], form()[1])
    with pytest.raises(InputError, match="observation_version must be 2"):
        form(penalty_cards={"QS": 5}, observation_version=1)


@pytest.mark.parametrize("form", [single, vector, sb3])
def test_an_old_opponent_plays_old_rules_and_is_refused_under_new_ones(form):
    assert form(opponents="normal-1", observation_version=2)[1].shape == (SIZE,)
    with pytest.raises(InputError, match="normal-1 knows only observation version 1"):
        form(opponents={"easy": 1, "normal-1": 1e-9}, rules="mau-mau")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("preset", ["queen-of-spades", "mau-mau", "tiny"])
def test_the_frameworks_checkers_pass(preset):
    api_test(eights_env.env(preset), num_cycles=100)
    check_env(gymnasium.make("CrazyEights-v1", rules=preset).unwrapped, skip_render_check=True)
