import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorWrapper
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics, RecordVideo
from one_seat import INT8, SUDDEN, TABLES, Lowest, LowestBatched, OneSeatChecks, played_out, seeds_from

from eights_env import IllegalAction, InputError, Rules, observation

ID = "eights_env:CrazyEights-v1"


class Native:
    def __init__(self, size, **settings):
        self.envs = DictInfoToList(gymnasium.make_vec(ID, size, **INT8 | settings))
        self.envs.unwrapped.spec = None  # it holds the arguments, and so the first opponents

    def reset(self, seed, options=None):
        obs, self.infos = self.envs.reset(seed=seeds_from(seed, self.envs.num_envs), options=options)
        return obs

    def step(self, actions):
        obs, rewards, done, truncated, self.infos = self.envs.step(actions)
        assert not truncated.any()
        if isinstance(obs, dict):
            obs = [{key: part[row] for key, part in obs.items()} for row in range(len(done))]
        return rewards, done, obs, self.infos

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
    obs, infos = native.reset(seed=3)
    assert np.array_equal(obs, looped.reset(seed=3)[0])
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
    _, infos = envs.reset(seed=[0, 1, 2, 3])
    returns = {}
    while len(returns) < 4:
        *_, infos = envs.step(infos["action_mask"].argmax(axis=1))
        for row in np.flatnonzero(infos.get("_episode", [])):
            returns.setdefault(row, infos["episode"]["r"][row])
    assert returns == pytest.approx(
        {row: played_out(TABLES[0], row, "points")[1][row % 2] for row in range(4)}
    )


def test_under_same_step_the_statistics_are_right_or_refused():
    inner = gymnasium.make_vec(ID, 4, rules=SUDDEN, autoreset_mode="SameStep")
    envs, lengths, ended = RecordEpisodeStatistics(VectorWrapper(inner)), np.zeros(4, int), 0
    if gymnasium.__version__.startswith(("1.2.", "1.3.")):
        with pytest.raises(InputError, match="RecordEpisodeStatistics drops a step"):
            envs.reset(seed=0)
        assert DictInfoToList(inner).reset(seed=0)
        return
    _, infos = envs.reset(seed=0)
    while ended < 20:
        _, rewards, done, _, infos = envs.step(infos["action_mask"].argmax(axis=1))
        lengths += 1
        if done.any():
            assert np.array_equal(infos["episode"]["l"][done], lengths[done])
            assert np.array_equal(infos["episode"]["r"][done], rewards[done])
        lengths[done], ended = 0, ended + done.sum()


def test_neighbouring_seeds_share_no_deals_and_fill_the_seats_evenly():
    envs, starts = gymnasium.make_vec(ID, 60, players=3), set()
    for seed in range(5):
        observations, infos = envs.reset(seed=seed)
        assert infos["seat"].tolist() == [(seed + env) % 3 for env in range(60)]
        starts |= {row.tobytes() for row in (*observations, *envs.reset()[0])}
    assert len(starts) == 5 * 2 * 60


MIX = {TABLES[0]: 2, TABLES[1]: 1, "small": 0, Rules.preset("mau-mau", players=4, target=None): 1}
MIXED = [rules for rules, weight in MIX.items() for _ in range(3 * weight)]


class AnyVersion(LowestBatched):
    observation_version = None


@pytest.mark.parametrize("opponent", [Lowest, AnyVersion])
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_each_env_of_a_mix_plays_its_rules_as_the_engine_does(opponent, mode):
    envs = gymnasium.make_vec(ID, 12, rules=MIX, opponents=opponent, reward="points", autoreset_mode=mode)
    assert envs.rules == {rules: MIXED.count(rules) for rules in MIXED}
    (_, infos), totals, last = envs.reset(seed=range(12)), np.zeros(12), {}
    while len(last) < 12:
        observations, rewards, done, _, infos = envs.step(infos["action_mask"].argmax(axis=1))
        assert observations in envs.observation_space
        for env in set(range(12)) - set(last):
            totals[env] += rewards[env]
            if done[env]:
                last[env] = infos.get("final_obs", observations)[env]
                assert len(infos.get("final_info", infos)["opponents"][env]) == MIXED[env].players - 1
    for env, rules in enumerate(MIXED):
        (game, paid), seat = played_out(rules, env, "points"), env % rules.players
        expected = observation.layout(2).converted(game.view(seat).observation, "")
        assert totals[env] == pytest.approx(paid[seat])
        assert np.array_equal(last[env], observation.scaled(expected))


def test_an_illegal_move_in_a_mix_changes_no_match():
    envs, untouched = (gymnasium.make_vec(ID, 12, rules=MIX, illegal="raise") for _ in range(2))
    masks, _ = envs.reset(seed=0)[1]["action_mask"], untouched.reset(seed=0)
    with pytest.raises(IllegalAction, match="env 11: "):
        envs.step([*masks.argmax(axis=1)[:11], masks[11].argmin()])
    np.testing.assert_equal(*(each.step(masks.argmax(axis=1)) for each in (envs, untouched)))


def test_an_opponent_is_reset_once_for_a_whole_mix_and_its_slots_differ():
    class Noting(AnyVersion):
        def __init__(self):
            self.seeds, self.started = [], []

        def reset(self, seed):
            self.seeds.append(seed)

        def act_batch(self, observations, masks, slots, starts):
            self.started += slots[starts].tolist()
            return masks.argmax(axis=1)

    envs = gymnasium.make_vec(ID, 12, rules=MIX, opponents=(bot := Noting()))
    envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(axis=1))
    assert len(bot.seeds) == 1
    assert len(set(bot.started)) == len(bot.started) > 12


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rules": {}}, "above 0"),
        ({"rules": {"classic": -1}}, "weight must be"),
        ({"rules": {"clasic": 1}}, "did you mean 'classic'"),
        ({"rules": {"classic": 100, "action": 1}}, "too few to give 'action' one"),
        ({"rules": MIX, "opponents": ["easy"]}, "3 at 4 players"),
        ({"rules": MIX, "opponents": "normal-1"}, "only observation version 1"),
        ({"rules": MIX, "observation_version": 1}, "must be 2"),
    ],
)
def test_a_bad_mix_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make_vec(ID, 12, **settings)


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
