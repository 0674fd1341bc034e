"""Every documented way of changing opponents from outside works or raises."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import RecordEpisodeStatistics, vector
from one_seat import LowestBatched
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv, VecMonitor

from eights_env import InputError
from eights_env.sb3 import EightsVecEnv

ID = "eights_env:CrazyEights-v1"
PLAYED = ("random",)


def assign(made):
    made.opponents = "random"


def wrapped():
    return RecordEpisodeStatistics(gymnasium.make(ID))


@pytest.mark.parametrize(
    "make",
    [
        partial(EightsVecEnv, 2, illegal="forfeit"),
        lambda: VecMonitor(EightsVecEnv(2, illegal="forfeit")),
        partial(make_vec_env, ID, 2),
        partial(make_vec_env, ID, 1, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "spawn"}),
    ],
    ids=["native", "monitored", "dummy", "subprocess"],
)
def test_through_stable_baselines3(make):
    envs = make()
    for name, change in {
        "random": lambda name: envs.set_attr("opponents", name),
        "uniform": lambda name: envs.env_method("set_opponents", name),
    }.items():
        change(name)
        envs.reset()
        infos = envs.step(np.argmin(envs.env_method("action_masks"), axis=1))[3]
        assert {info["opponents"] for info in infos} == {(name,)}
        assert set(envs.get_attr("opponents")) == {name}
    envs.close()


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync", "async"])
def test_through_gymnasiums_vectors(mode):
    envs = vector.RecordEpisodeStatistics(gymnasium.make_vec(ID, 2, mode))
    inner = envs.unwrapped
    for name, change in {
        "random": lambda name: inner.set_attr("opponents", name),
        "uniform": getattr(inner, "set_opponents", lambda name: inner.call("set_opponents", name)),
    }.items():
        change(name)
        infos = envs.step(envs.reset(seed=0)[1]["action_mask"].argmin(axis=1))[4]
        assert set(infos["opponents"]) == {(name,)}
    envs.close()


@pytest.mark.parametrize("make", [wrapped, partial(gymnasium.make, ID)])
@pytest.mark.parametrize("change", [assign, lambda made: made.set_wrapper_attr("opponents", "random")])
def test_through_a_single_env(make, change):
    made = make()
    change(made)
    assert made.step(made.reset(seed=0)[1]["action_mask"].argmin())[4]["opponents"] == PLAYED


def test_a_pool_can_be_edited_in_place():
    made = gymnasium.make(ID, opponents={"easy": 1})
    made.opponents.update(easy=0, random=1)
    assert made.step(made.reset(seed=0)[1]["action_mask"].argmin())[4]["opponents"] == PLAYED


def test_a_wrapper_of_the_users_own_keeps_an_attribute_of_that_name():
    class League(gymnasium.Wrapper):
        def __init__(self, env):
            super().__init__(env)
            self.opponents = ["random"]

    made = League(gymnasium.make(ID))
    assert made.step(made.reset(seed=0)[1]["action_mask"].argmin())[4]["opponents"] == ("easy",)
    assert made.opponents == ["random"]


@pytest.mark.parametrize("base", [gymnasium.Wrapper, gymnasium.vector.VectorEnv, VecEnv])
def test_the_libraries_classes_are_left_alone(base):
    assert base.__setattr__ is object.__setattr__


def test_an_opponent_that_the_env_made_is_closed_once_it_is_let_go():
    closed = []

    class Closing(LowestBatched):
        def close(self):
            closed.append(self)

    envs = EightsVecEnv(2, players=3, opponents=[Closing, mine := Closing()])
    envs.reset()
    envs.set_opponents("easy")
    assert not closed
    envs.reset()
    assert len(closed) == 1
    assert closed[0] is not mine


def test_a_native_vector_refuses_opponents_for_only_some_envs():
    with pytest.raises(InputError, match="share their opponents"):
        EightsVecEnv(2).set_attr("opponents", "random", indices=0)
    with pytest.raises(InputError, match="share their opponents"):
        gymnasium.make_vec(ID, 2).set_attr("opponents", ["easy", "random"])
