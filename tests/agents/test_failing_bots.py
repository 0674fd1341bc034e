"""A bot's first forfeit is told at once, and one that always fails is no longer asked."""

import arena_bots
import pytest

from eights_agents import arena
from eights_env import Rules
from eights_env._agent import BotFault

ONE_HAND = Rules(target=None)


class Failing(arena_bots.First):
    """Fails in the matches or units, counted from 1, that `when` picks."""

    def __init__(self, cause, when=lambda number: True):
        self.cause, self.when, self.resets, self.failures = cause, when, 0, 0

    def reset(self, seed):
        self.resets += 1

    def act(self, view):
        self.check()
        return super().act(view)

    def check(self):
        if self.when(self.resets):
            self.failures += 1
            raise BotFault("failed", self.cause)


class FailingInBatches(Failing):
    def act_batch(self, observations, masks):
        self.check()
        return masks.argmax(axis=1)


@pytest.mark.parametrize("kind", [Failing, FailingInBatches])
@pytest.mark.parametrize(("cause", "most"), [("timeout", 6), ("exit", 64), ("error", 64)])
def test_a_bot_that_always_fails_forfeits_the_rest_unasked(kind, cause, most, capsys):
    bot = kind(cause)
    result = arena.run([bot, "easy", "random"], ONE_HAND, games=300, seed=1, names=["bad", "b", "c"])
    assert 4 <= bot.failures <= most
    assert result.complete
    assert result.agents[0].forfeits_by_cause[cause] == result.forfeits == 200
    assert result.hands == 100
    assert any("bad kept failing" in warning for warning in result.warnings)
    first, last = capsys.readouterr().err.splitlines()
    assert "bad forfeits a game: it failed" in first
    assert "bad keeps failing" in last


@pytest.mark.parametrize(("kind", "most"), [(Failing, 16), (FailingInBatches, 24)])
def test_a_bot_that_breaks_down_later_is_given_up_too(kind, most):
    bot = kind("timeout", lambda number: number > 12)
    result = arena.run([bot, "easy"], ONE_HAND, games=600, seed=1)
    assert 16 <= bot.failures <= most
    assert 0 < result.hands == 600 - result.forfeits


def test_a_bot_that_fails_often_is_still_asked():
    result = arena.run([Failing("timeout", lambda number: number % 8 != 1), "easy"], ONE_HAND, 80, seed=1)
    assert (result.forfeits, result.hands) == (70, 10)
    assert not any("kept failing" in warning for warning in result.warnings)


def test_the_first_forfeit_is_told_before_the_next_match(capsys):
    heard = []
    bot = Failing("error", lambda number: heard.append(capsys.readouterr().err) or True)
    arena.run([bot, "easy"], ONE_HAND, games=4, seed=1)
    assert ["forfeits a game" in text for text in heard] == [False, True, False, False]


def test_a_bot_that_hangs_only_on_many_rows_is_waited_for_once_in_a_unit():
    class OneAtATime(FailingInBatches):
        def act_batch(self, observations, masks):
            if len(masks) > 1:
                self.check()
            return masks.argmax(axis=1)

    bot = OneAtATime("timeout")
    assert arena.run([bot, "easy"], ONE_HAND, games=20, seed=1).forfeits == 0
    assert 0 < bot.failures <= bot.resets


def test_workers_and_resuming_give_up_at_the_same_deal(tmp_path, capsys):
    call = [arena_bots.spec("Raises"), "uniform"], ONE_HAND, 60, 1

    def stop(played, most):
        if played >= 20:
            raise KeyboardInterrupt

    with pytest.raises(arena.Interrupted):
        arena.run(*call, out=tmp_path, progress=stop)
    resumed = arena.run(*call, out=tmp_path)
    capsys.readouterr()
    in_workers = arena.run(*call, workers=2)
    assert "KeyError" in capsys.readouterr().err
    assert resumed.to_dict()["tally"] == in_workers.to_dict()["tally"]
    assert "not asked in 28 " in " ".join(arena.Result.load(tmp_path).warnings)


def test_a_hanging_act_batch_ends_the_run_soon(tmp_path):
    (tmp_path / "bot.py").write_text(
        "import time\n"
        "class Bot:\n"
        "    def act(self, view): ...\n"
        "    def act_batch(self, observations, masks):\n"
        "        time.sleep(120)\n"
    )
    result = arena.run([tmp_path / "bot.py", "easy"], seed=1, move_timeout=0.1)
    assert result.agents[0].forfeits_by_cause["timeout"] == 1000
    assert "not asked in 996 " in " ".join(result.warnings)
