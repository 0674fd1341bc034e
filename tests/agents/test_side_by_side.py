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
        if plays:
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
