"""Matches that share round trips to a declared bot's process end as they do one at a time, faults included."""

import pytest

from eights_agents import arena
from eights_env import Rules

BOT = """
import os, pathlib, time
import numpy as np

class Bot:
    side_by_side = {declares}

    def reset(self, seed):
        self.rng, self.is_unlucky = np.random.default_rng(seed), seed % 13 == 0

    def act(self, view):
        if self.is_unlucky and len(view.history) > 6 and {condition}:
            {failure}
        return self.rng.choice([action for action in view.legal_actions if action != 52] or [52])
"""
HAND = Rules(target=None)


def played(folder, declares, failure="pass", condition="True", rival="easy", rules=HAND, **options):
    """The records of a run, and the bot's figures."""
    (bot := folder / f"{declares}.py").write_text(BOT.format(**locals()))
    record = folder / f"{declares}.jsonl"
    result = arena.run(
        [bot, rival], rules, games=48, seed=3, record=record, names=["bot", "rival"], **options
    )
    own = result.agents[0]
    return record.read_text(), result.forfeits, own.moves, own.needless_draws


@pytest.mark.parametrize(
    ("rival", "rules"), [("easy", Rules.preset("action", players=3, max_hands=2)), ("hard", HAND)]
)
def test_a_declared_bot_plays_the_same_matches(rival, rules, tmp_path):
    assert played(tmp_path, True, rival=rival, rules=rules) == played(
        tmp_path, False, rival=rival, rules=rules
    )


@pytest.mark.parametrize(
    ("failure", "condition"),
    [("raise KeyError", "True"), ("return 99", "len(view.legal_actions) == 1"), ("os._exit(3)", "True")],
    ids=["error", "illegal in a forced move", "crash"],
)
def test_a_fault_forfeits_its_own_match_alone(failure, condition, tmp_path):
    together = played(tmp_path, True, failure, condition)
    assert together == played(tmp_path, False, failure, condition)
    assert 0 < together[1] < 12


def test_a_late_move_forfeits_its_own_match_alone(tmp_path):
    together = played(tmp_path, True, "time.sleep(1.2)", move_timeout=1)
    assert together == played(tmp_path, False, "time.sleep(1.2)", move_timeout=1)
    assert together[1] > 0


def test_a_crash_that_does_not_repeat_is_still_a_forfeit(tmp_path):
    flag = f"pathlib.Path({str(tmp_path / 'flag')!r})"
    assert played(tmp_path, True, f"{flag}.touch(); os._exit(3)", f"not {flag}.exists()")[1] == 1


def test_a_gauntlet_may_have_units_in_which_the_bot_has_no_seat(tmp_path):
    (bot := tmp_path / "bot.py").write_text("def act(view): return 99\nact.remembers = False")
    assert arena.run(["easy", "random", bot], HAND, games=12, seed=45, against=["uniform"]).forfeits == 4
