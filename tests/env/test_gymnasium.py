import io
from contextlib import redirect_stdout

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import RecordEpisodeStatistics, RecordVideo
from one_seat import INT8, SUDDEN, TABLES, Lowest, OneSeatChecks, Spy, table_name

from eights_env.cards import action_text
from eights_env.observation import HIGH, scaled

ID = "eights_env:CrazyEights-v1"


class Singles:
    """Separate environments, each reset as it ends."""

    def __init__(self, size, **settings):
        self.envs = [gymnasium.make(ID, **INT8 | settings).unwrapped for _ in range(size)]
        for env in self.envs:
            env.spec = None  # it holds the arguments, and so the first opponents

    def reset(self, seed, options=None):
        seeds = [None if seed is None else seed + row for row in range(len(self.envs))]
        return np.array(
            [env.reset(seed=each, options=options)[0] for env, each in zip(self.envs, seeds, strict=True)]
        )

    def step(self, actions):
        steps = [env.step(action) for env, action in zip(self.envs, actions, strict=True)]
        obs, rewards, done, truncated, infos = zip(*steps, strict=True)
        assert not any(truncated)
        for row in np.flatnonzero(done):
            self.envs[row].reset()
        return np.array(rewards), np.array(done), obs, infos

    def set_opponents(self, opponents):
        for env in self.envs:
            env.set_opponents(opponents)

    def masks(self):
        return np.array([env.action_masks() for env in self.envs])

    def seats(self):
        return [env.seat for env in self.envs]

    def pictures(self):
        return [env.render() for env in self.envs]


class TestOneSeat(OneSeatChecks):
    make = Singles


def play(env, seed):
    _, info = env.reset(seed=seed)
    rewards, done = [], False
    while not done:
        _, reward, done, _, info = env.step(info["action_mask"].argmax())
        rewards.append(reward)
    return rewards, info


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rules", [*TABLES, SUDDEN], ids=table_name)
def test_gymnasiums_checker_passes(rules):
    check_env(gymnasium.make(ID, rules=rules, opponents={"easy", "random"}).unwrapped)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
@pytest.mark.filterwarnings("ignore:.*out of date")
def test_version_1_observes_float32_and_version_0_the_same_in_int8(make):
    new, old = make(ID), make(ID.replace("v1", "v0"))
    assert (new.observation_space.dtype, old.observation_space.dtype) == (np.float32, np.int8)
    assert (old.observation_space.high == HIGH).all()
    assert np.array_equal(new.reset(seed=1)[0], scaled(old.reset(seed=1)[0]))


def test_what_make_returns_has_its_masks_and_insists_on_a_reset():
    env = gymnasium.make(ID, render_mode="ansi")
    for call in (env.action_masks, env.render, lambda: env.step(0)):
        with pytest.raises(ResetNeeded):
            call()
    _, info = env.reset(seed=0)
    assert np.array_equal(env.action_masks(), info["action_mask"])


def test_an_illegal_move_forfeits_by_default_and_text_is_an_action():
    env = gymnasium.make(ID)
    _, info = env.reset(seed=0)
    _, _, done, _, info = env.step(action_text(info["action_mask"].argmax()))
    assert not done
    _, reward, done, _, info = env.step(info["action_mask"].argmin())
    assert (reward, done, info["forfeit"]) == (-1, True, True)
    with pytest.raises(ResetNeeded):
        env.step(0)


def test_opponents_see_the_history_and_are_reset_for_each_match():
    spy = Spy()
    env = gymnasium.make(ID, opponents=spy, target=None)
    play(env, 0), play(env, None)
    assert len(set(spy.seeds)) == 2
    assert all(view.history[0].kind == "deal" for view in spy.views)
    assert max(len(view.history) for view in spy.views) > 5


def test_a_class_gives_each_seat_an_instance_of_its_own():
    seats = {}

    class Noting(Lowest):
        side_by_side = True

        def act(self, view):
            seats.setdefault(id(self), set()).add(view.seat)
            return super().act(view)

    play(gymnasium.make(ID, opponents=Noting, players=4, target=None), 0)
    assert sorted(map(sorted, seats.values())) == [[1], [2], [3]]


def test_unknown_reset_options_are_not_passed_over_in_silence():
    with pytest.warns(UserWarning, match="players"):
        gymnasium.make(ID).reset(options={"players": 4})


def test_human_mode_prints_after_every_step(capsys):
    env = gymnasium.make(ID, render_mode="human").unwrapped
    _, info = env.reset(seed=0)
    first = capsys.readouterr().out
    env.step(info["action_mask"].argmax())
    assert first != capsys.readouterr().out != ""


def test_human_mode_writes_suits_as_letters_where_symbols_cannot_be_encoded():
    env = gymnasium.make(ID, render_mode="human")
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)) as pipe:
        env.reset(seed=0)
    printed = pipe.buffer.getvalue().decode("ascii").replace("10", "T")
    assert all(action_text(card) in printed for card in env.game.view(env.seat).hand)


def test_the_statistics_and_video_wrappers_work(tmp_path):
    env = gymnasium.make(ID, render_mode="rgb_array", hand_size=2, target=None, max_moves=8)
    env = RecordEpisodeStatistics(RecordVideo(env, str(tmp_path / "videos"), disable_logger=True))
    rewards, info = play(env, 0)
    env.close()
    assert (info["episode"]["r"], info["episode"]["l"]) == (sum(rewards), len(rewards))
    (video,) = (tmp_path / "videos").glob("*.mp4")
    assert video.stat().st_size > 5000
