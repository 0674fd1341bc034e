import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics, RecordVideo
from one_seat import TABLES, Lowest, OneSeatChecks, played_out

ID = "eights_env:CrazyEights-v0"


class Native:
    def __init__(self, size, **settings):
        self.envs = DictInfoToList(gymnasium.make_vec(ID, size, **settings))
        self.envs.unwrapped.spec = None  # it holds the arguments, and so the first opponents

    def reset(self, seed, options=None):
        seen, self.infos = self.envs.reset(seed=seed, options=options)
        return seen

    def step(self, actions):
        seen, rewards, done, truncated, self.infos = self.envs.step(actions)
        assert not truncated.any()
        if isinstance(seen, dict):
            seen = [{key: part[row] for key, part in seen.items()} for row in range(len(done))]
        return rewards, done, seen, self.infos

    def set_opponents(self, opponents):
        self.envs.unwrapped.set_opponents(opponents)

    def masks(self):
        masks = self.envs.unwrapped.action_masks()
        assert np.array_equal(masks, [info["action_mask"] for info in self.infos])
        return masks

    def seats(self):
        return [info["seat"] for info in self.infos]

    def pictures(self):
        return self.envs.render()


class TestOneSeat(OneSeatChecks):
    make = Native


def test_it_is_native_and_steps_as_gymnasiums_own_vector_env_does():
    settings = {"rules": TABLES[1], "hand_size": 2, "opponents": Lowest()}
    native, looped = gymnasium.make_vec(ID, 1, **settings), gymnasium.make_vec(ID, 1, "sync", **settings)
    assert type(native).__module__.startswith("eights_env")
    assert native.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    assert (native.observation_space, native.action_space) == (looped.observation_space, looped.action_space)
    seen, infos = native.reset(seed=3)
    assert np.array_equal(seen, looped.reset(seed=3)[0])
    finished = 0
    for _ in range(80):
        actions = infos["action_mask"].argmax(axis=1)
        *outcome, infos = native.step(actions)
        *expected, expected_infos = looped.step(actions)
        np.testing.assert_equal((outcome, infos), (expected, expected_infos))
        assert outcome[0] in native.observation_space
        finished += outcome[2][0]
    assert finished >= 3


def test_the_step_after_an_end_ignores_its_action():
    envs = gymnasium.make_vec(ID, 4)
    _, infos = envs.reset(seed=0)
    assert envs.step(infos["action_mask"].argmin(axis=1))[2].all()
    _, rewards, done, _, infos = envs.step(np.array([-1, 0, 30, 58]))
    assert not rewards.any()
    assert not done.any()
    assert infos["seat"].tolist() == [1, 0, 1, 0]


def test_some_envs_can_be_reset_and_each_can_have_a_seed():
    envs = gymnasium.make_vec(ID, 3, opponents=Lowest)
    before, _ = envs.reset(seed=[5, 9, 5])
    assert np.array_equal(before[0], before[2])
    after, _ = envs.reset(options={"reset_mask": np.array([False, False, True])})
    assert (before == after).all(axis=1).tolist() == [True, True, False]


def test_a_list_of_seeds_may_have_gaps_and_still_repeat():
    envs = gymnasium.make_vec(ID, 2)
    runs = [(envs.reset(seed=range(4, 6))[0], envs.reset(seed=[None, 5])[0]) for _ in range(2)]
    np.testing.assert_equal(*runs)
    first, second = runs[0]
    assert (first == second).all(axis=1).tolist() == [False, True]


def test_misuse_is_named():
    with pytest.raises(ValueError, match="num_envs"):
        gymnasium.make_vec(ID, 10**12)
    envs = gymnasium.make_vec(ID, 2)
    with pytest.raises(ResetNeeded):
        envs.step([0, 0])
    with pytest.raises(ValueError, match="each of 2 envs"):
        envs.reset(seed=[1])
    envs.reset()
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        envs.step([0])


def test_the_statistics_wrapper_counts_whole_matches():
    envs = RecordEpisodeStatistics(
        gymnasium.make_vec(ID, 4, rules=TABLES[0], reward="points", opponents=Lowest)
    )
    _, infos = envs.reset(seed=0)
    returns = {}
    while len(returns) < 4:
        *_, infos = envs.step(infos["action_mask"].argmax(axis=1))
        for row in np.flatnonzero(infos.get("_episode", [])):
            returns.setdefault(row, infos["episode"]["r"][row])
    assert returns == pytest.approx(
        {row: played_out(TABLES[0], row, "points")[1][row % 2] for row in range(4)}
    )


def test_the_video_wrapper_works(tmp_path):
    envs = gymnasium.make_vec(ID, 2, render_mode="rgb_array")
    envs = RecordVideo(
        envs, str(tmp_path / "videos"), step_trigger=lambda step: step == 0, disable_logger=True
    )
    _, infos = envs.reset(seed=0)
    for _ in range(3):
        *_, infos = envs.step(infos["action_mask"].argmax(axis=1))
    envs.close()
    (video,) = (tmp_path / "videos").glob("*.mp4")
    assert video.stat().st_size > 5000
