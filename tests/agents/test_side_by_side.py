"""Matches that share round trips to a bot's process end exactly as they do in turn."""

import math
import threading
from pathlib import Path
from types import ModuleType

import pytest

from eights_agents._outside import hosted
from eights_agents._outside.outline import MAX_BYTES, Outliner
from eights_agents.arena._play import side_by_side
from eights_agents.arena._play.roster import Roster, entrants_for
from eights_agents.arena._play.units import Unit, play_unit
from eights_agents.arena._statistics.streams import agent_seed
from eights_agents.arena._statistics.tally import FORFEITS
from eights_env import Rules

BOTS = Path(__file__).with_name("lane_bots.py")
UNITS = [Unit(seed=3, first=deal, deals=1, batched=False, record=True) for deal in range(24)]
ONE_HAND = Rules(target=None)


def outcomes(plays):
    return [
        (each.records, each.finishers, each.tally.largest_hands, each.tally.forfeits, repr(each.tally.counts))
        for each in plays
    ]


def tries_at_sharing(monkeypatch, names, rules=ONE_HAND, units=UNITS):
    """Whether each attempt held, once the outcome is known to be that of playing in turn."""
    held, play = [], side_by_side._play
    together = side_by_side._together

    def noted(units, roster):
        plays = together(units, roster)
        if plays and isinstance(plays, list):
            held[-1] = True
        return plays

    monkeypatch.setattr(side_by_side, "_play", lambda *given: held.append(False) or play(*given))
    monkeypatch.setattr(side_by_side, "_MOST_SECONDS", math.inf)
    monkeypatch.setattr(hosted, "_SHARED_SECONDS", 60)
    monkeypatch.setattr(side_by_side, "_together", noted)
    entrants = entrants_for([name if name.islower() else f"{BOTS}:{name}" for name in names], None, False)
    with Roster(entrants, rules, 60, False) as roster:
        found = outcomes(side_by_side.play_units(units, roster))
    with Roster(entrants, rules, 60, False) as roster:
        assert found == outcomes(play_unit(unit, roster) for unit in units)
    return held


def test_bots_with_memory_and_generators_of_their_own_share(monkeypatch):
    rules = Rules.preset("action", players=3, max_hands=2)
    assert tries_at_sharing(monkeypatch, ["Counts", "DrawsEverywhere", "easy"], rules, UNITS[:6]) == [True]


def test_copies_of_a_bot_share_too(monkeypatch):
    assert tries_at_sharing(monkeypatch, ["Counts", "random"], Rules(players=4, target=None), UNITS[:6]) == [
        True
    ]


@pytest.mark.parametrize("name", ["Learns", "SeedsAModule", "TogglesItsClass", "Declines"])
def test_a_bot_whose_matches_would_mingle_plays_in_turn(name, monkeypatch):
    assert True not in tries_at_sharing(monkeypatch, [name, "easy"], units=UNITS[:5])


@pytest.mark.parametrize("name", ["RarelyShares", "RarelyLearns", "RarelyDraws", "RarelyRaises"])
def test_a_late_surprise_has_the_matches_played_again_in_turn(name, monkeypatch):
    assert tries_at_sharing(monkeypatch, [name, "easy"]) == [False]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("OnceRaises", "error"),
        ("OnceExits", "exit"),
        ("OnceHangs", "timeout"),
        ("OnceIsLate", "timeout"),
        ("OnceFailsToReset", "error"),
    ],
)
def test_a_fault_that_does_not_repeat_is_forfeited_as_it_is_in_turn(name, cause, monkeypatch, tmp_path):
    monkeypatch.setenv("LAPSE_SEED", str(agent_seed(3, 9, 0)))
    monkeypatch.setattr(side_by_side, "_MOST_SECONDS", math.inf)
    monkeypatch.setattr(hosted, "_SHARED_SECONDS", 1.0)
    again, replays = side_by_side._again_in_turn, []
    monkeypatch.setattr(side_by_side, "_again_in_turn", lambda *given: replays.append(1) or again(*given))
    entrants = entrants_for([f"{BOTS}:{name}", "easy"], None, False)

    def played(flag, play):
        monkeypatch.setenv("LAPSE_FLAG", str(tmp_path / flag))
        with Roster(entrants, ONE_HAND, 2, False) as roster:
            return list(play(roster))

    shared = played("shared", lambda roster: side_by_side.play_units(UNITS, roster))
    assert replays == [1]
    assert sum(each.tally.counts[FORFEITS + cause][0] for each in shared) == 1
    (failed,) = (number for number, each in enumerate(shared) if each.tally.forfeits)
    in_turn = played("in turn", lambda roster: [play_unit(UNITS[failed], roster)])
    assert outcomes([shared[failed]]) == outcomes(in_turn)


def test_a_fault_that_sharing_caused_is_not_forfeited(monkeypatch):
    assert tries_at_sharing(monkeypatch, ["TripsOverItsOtherMatches", "easy"]) == [False]


@pytest.mark.parametrize(
    "change",
    [
        "box.append(1)",
        "helper.count = 1",
        "Bot.tally = 1",
        "default()",
        "closure()",
        "cached()",
        "Bot().shown",
    ],
)
def test_an_outline_shows_a_change_anywhere(change):
    module, helper = ModuleType("bot"), ModuleType("helper")
    module.__file__ = helper.__file__ = "/home/bot.py"
    module.helper = helper
    exec(
        "import functools\n"
        "box = []\n"
        "def default(seen=[]): seen.append(1)\n"
        "closure = (lambda seen: lambda: seen.append(1))([])\n"
        "cached = functools.cache(lambda: [])\n"
        "class Bot:\n"
        "    def act(self, view): ...\n"
        "    shown = property(lambda self, seen=[]: seen.append(1))\n",
        vars(module),
    )
    outline = Outliner("bot").of
    before = outline(module.Bot)
    assert outline(module.Bot) == before
    exec(change, vars(module))
    assert outline(module.Bot) != before


@pytest.mark.parametrize(
    ("value", "error"),
    [(bytes(MAX_BYTES), OverflowError), (threading.Lock(), TypeError)],
    ids=["large", "opaque"],
)
def test_what_is_large_or_opaque_has_no_outline(value, error):
    with pytest.raises(error):
        Outliner("bot").of([value])
