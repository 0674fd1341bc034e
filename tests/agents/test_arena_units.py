"""How a run is cut into units, so that it reports soon and often, and how those travel to workers."""

import itertools
import math

import arena_bots
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eights_agents import arena
from eights_agents.arena._executors import local
from eights_agents.arena._play.roster import Roster, entrants_for
from eights_agents.arena._play.units import Unit, UnitSizes, unit_sizes
from eights_env import Rules

ONE_HAND = Rules(target=None)


def size_for(agents, rules, games=10**6):
    with Roster(entrants_for(agents, None, False), rules, math.inf, False) as roster:
        return unit_sizes(roster, roster.load_all(), games).most * 2


def reports_of(play, *arguments, **settings):
    told = []
    return play(*arguments, progress=lambda played, _: told.append(played), **settings), told


def test_fast_bots_keep_their_large_units():
    assert size_for(["easy", "random"], Rules()) == size_for(["easy", "easy"], Rules()) == 16384


@pytest.mark.parametrize(
    ("agents", "rules", "most"),
    [
        (["hard-1", "normal"], Rules(), 500),
        (["hard-1", arena_bots.FirstInBatches()], Rules(), 1000),
        (["hard", "easy"], Rules(), 8000),
        (["normal", "easy"], Rules(players=8), 8000),
        (["easy", "random"], Rules(target=100_000), 500),
        (["search", "easy"], Rules(), 2),
    ],
)
def test_costly_matches_come_in_small_units(agents, rules, most):
    assert size_for(agents, rules) <= most


def test_a_costly_comparison_is_settled_by_its_first_games():
    result, told = reports_of(arena.compare, "hard-1", "normal", Rules(max_hands=3), seed=1)
    assert (result.verdict, told) == ("better", [0, 64])


def test_a_bot_that_plays_in_turn_is_reported_and_judged_after_every_deal():
    result, told = reports_of(arena.compare, "easy", arena_bots.First(), ONE_HAND, seed=1, max_games=60)
    assert told == list(range(0, result.games + 1, 2))


def test_the_units_of_anothers_batches_grow_and_resume_as_they_began(tmp_path):
    call = [arena_bots.spec("FirstInBatches"), "random"], ONE_HAND, 300, 5
    unbroken, told = reports_of(arena.run, *call)
    assert told[:3] == [0, 2, 4]
    assert max(later - earlier for earlier, later in itertools.pairwise(told)) == 64

    def stop(played, most):
        if played > 20:
            raise KeyboardInterrupt

    with pytest.raises(arena.Interrupted) as stopped:
        arena.run(*call, out=tmp_path, progress=stop)
    resumed, told_again = reports_of(arena.run, *call, out=tmp_path)
    assert told_again == told[told.index(stopped.value.result.games) :]
    assert resumed.to_dict()["tally"] == unbroken.to_dict()["tally"]


@given(st.integers(1, 300), st.integers(1, 9), st.integers(1, 40), st.data())
def test_units_cover_the_deals_alike_from_any_of_their_starts(deals, first, most, data):
    units = list(UnitSizes(first, most).split(Unit(0, 0, deals, True, False)))
    assert [deal for unit in units for deal in range(unit.first, unit.first + unit.deals)] == [*range(deals)]
    done = data.draw(st.integers(0, len(units) - 1))
    rest = Unit(0, units[done].first, deals - units[done].first, True, False)
    assert list(UnitSizes(first, most).split(rest)) == units[done:]


@given(st.lists(st.sampled_from([0.001, 0.001, 0.1, 5.0]), max_size=200), st.integers(1, 3))
def test_tasks_bring_every_unit_back_once_and_in_order(seconds, workers):
    clock = [0.0]

    def play_unit(unit, roster):
        clock[0] += seconds[unit]
        return unit

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(local, "play_unit", play_unit)
        patch.setattr(local, "perf_counter", lambda: clock[0])
        units = iter(range(len(seconds)))
        found = list(local.in_order(units, list, lambda task: local.play_task(task, None), lambda: workers))
    assert found == list(range(len(seconds)))
