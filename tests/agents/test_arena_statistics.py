import importlib.util
import math
import sys
from functools import partial
from pathlib import Path

import arena_bots
import numpy as np
import pytest
from scipy.optimize import minimize

from eights_agents import arena
from eights_agents.arena._play.matches import tallied
from eights_agents.arena._report.wording import _shown
from eights_agents.arena._statistics.run import Run, Setup
from eights_agents.arena._statistics.schedule import schedule_for
from eights_agents.arena._statistics.sequential import SequentialTest
from eights_agents.arena._statistics.tally import DEALS, WHOLE_WIN, Columns, Tally
from eights_env import Rules

ONE_HAND = Rules(target=None)

_spec = importlib.util.spec_from_file_location(
    "arena_statistics", Path(__file__).parents[2] / "benchmarks" / "arena_statistics.py"
)
simulations = sys.modules["arena_statistics"] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(simulations)


def result_from(wins, agents=2, seats=2):
    """`wins` (deals, members): the games that each member won in each deal."""
    schedule = schedule_for(agents, seats)
    at = Columns(schedule.legs, seats)
    rows = np.zeros((len(wins), len(at.names)), np.int64)
    rows[:, DEALS], rows[:, at["wins"]] = 1, np.array(wins) * WHOLE_WIN
    tally = tallied(rows, schedule.tables_of(0, len(wins)), schedule, Tally.empty(agents))
    return arena.Result(Run(Setup("", Rules(players=seats), 0, tuple("abcdefgh"[:agents]), len(wins)), tally))


@pytest.mark.parametrize(
    ("agents", "seats", "games"),
    [("easy random", 2, 400), ("easy random", 3, 600), ("easy random watcher", 2, 900)],
)
def test_intervals_cover_95_percent_and_not_much_more(agents, seats, games):
    pool = simulations.Pool.played(agents, Rules(players=seats, target=None), 12_000)
    covered = simulations.coverage(pool, games, runs=400)
    assert (covered > 0.92).all()
    assert covered.mean() < 0.975


@pytest.mark.parametrize("deals", [1, 2, 5, 20, 100])
@pytest.mark.parametrize("usual", [0, 1, 2])
def test_intervals_hold_when_deals_are_few_or_nearly_all_alike(deals, usual):
    """Exactly, for deals that give A `usual` wins or, with some chance, the farthest other number."""
    other = 0 if usual else 2
    outcomes = ([[other, 2 - other]] * odd + [[usual, 2 - usual]] * (deals - odd) for odd in range(deals + 1))
    intervals = [result_from(wins).agents[0].interval for wins in outcomes]
    for chance in np.linspace(0.002, 0.5, 40):
        truth = (chance * other + (1 - chance) * usual) / 2
        covered = sum(
            math.comb(deals, odd) * chance**odd * (1 - chance) ** (deals - odd)
            for odd, (low, high) in enumerate(intervals)
            if low <= truth <= high
        )
        assert covered > 0.92


@pytest.mark.parametrize("games", [24, 240])
def test_intervals_hold_for_an_agent_that_hardly_ever_wins(games):
    pool = simulations.Pool.played("uniform easy random", Rules(scoring="wins", target=2), 3000)
    assert (simulations.coverage(pool, games, runs=150) > 0.92).all()


@pytest.mark.parametrize("wins", [[[2, 0]] * 900, [[2, 0], [1, 1], [0, 2], [2, 0], [2, 0]] * 6, [[1, 1]] * 6])
def test_a_ratings_limits_agree_with_a_general_optimiser(wins):
    result = result_from(wins, agents=4)
    fit = result._run.ratings._fit
    for index, agent in enumerate(result.agents):
        allowed = fit.loss(fit.best) + result._run.ratings._factors[index] * 1.959964**2 / 2
        limits = [
            {"type": "ineq", "fun": lambda x, most=allowed: most - fit.loss(x)},
            {"type": "eq", "fun": np.sum},
        ]
        for sign, limit in ((1, agent.rating.low), (-1, agent.rating.high)):
            found = minimize(partial(np.dot, sign * np.eye(4)[index]), fit.best, constraints=limits, tol=1e-9)
            assert limit == pytest.approx(found.x[index] * 400 / math.log(10), abs=0.5)


def test_all_or_nothing_deals_give_the_textbook_limits():
    # With t = 1.984. Agresti-Coull: 61.92 / 103.84 = 0.5963, less 1.984 * sqrt(0.5963 * 0.4037 / 103.84).
    # Wald: 0.6, plus 1.984 * sqrt(0.6 * 0.4 / 100).
    result = result_from([[2, 0]] * 60 + [[0, 2]] * 40)
    assert result.agents[0].interval == pytest.approx((0.5008, 0.6972), abs=1e-4)


def test_a_narrow_interval_is_shown_with_more_digits():
    assert _shown(arena.Estimate(0.5, 0.4997, 0.5003), ".1f", 100) == "50.00 [49.97, 50.03]"
    assert _shown(arena.Estimate(0.5, 0.47, 0.53), ".1f", 100) == "50.0 [47.0, 53.0]"


def test_a_sweep_has_finite_figures_and_a_warning():
    result = result_from([[2, 0]] * 50)
    winner, loser = result.agents
    assert 0.9 < winner.interval[0] < winner.interval[1] == 1
    assert 0 < winner.rating.low < winner.rating.high < math.inf
    assert loser.rating.value == pytest.approx(-winner.rating.value)
    assert "understate" in result.warnings[0]


def test_twins_split_every_deal_and_still_get_an_interval():
    twins = arena_bots.spec("FirstInBatches"), arena_bots.spec("FirstInBatches")
    agent = arena.run(twins, ONE_HAND, games=200, seed=1).agents[0]
    assert agent.win_rate == 0.5
    assert 0.47 < agent.interval[0] < 0.49
    assert agent.rating.low < -1 < 1 < agent.rating.high
    verdict = arena.compare(*twins, ONE_HAND, seed=1)
    assert verdict.verdict == "within-margin"
    assert verdict.games < 3000


@pytest.mark.parametrize(("agents", "seats"), [(2, 2), (4, 2), (5, 3), (4, 4), (3, 5), (4, 6)])
def test_ratings_recover_known_strengths(agents, seats):
    schedule, rng = schedule_for(agents, seats), np.random.default_rng(1)
    elo = np.linspace(-150, 150, agents)
    deals = schedule.tables * (12_000 // schedule.tables)
    members = schedule.seating(0, 0, deals)
    strengths = 10 ** (elo[schedule.members[schedule.tables_of(0, deals)[:, None, None], members]] / 400)
    seat = (strengths / rng.exponential(size=strengths.shape)).argmax(axis=2)
    winners = np.take_along_axis(members, seat[..., None], axis=2)
    result = result_from((winners == np.arange(schedule.legs)).sum(axis=1), agents, seats)
    assert [agent.rating.value for agent in result.agents] == pytest.approx(elo, abs=8)
    assert result.cycle == ()


def test_a_cycle_is_reported_only_when_it_is_clear():
    # The tables are a-b, a-c and b-c.
    clear = result_from([[2, 0], [0, 2], [2, 0]] * 30 + [[1, 1]] * 90, agents=3)
    assert "a beats b" in clear.warnings[0]
    assert "b beats c" in clear.warnings[0]
    assert "c beats a" in clear.warnings[0]
    assert [agent.rating.value for agent in clear.agents] == pytest.approx([0, 0, 0], abs=0.01)
    assert result_from([[2, 0], [0, 2], [2, 0]] * 2 + [[1, 1]] * 90, agents=3).cycle == ()


def test_duplicate_deals_save_games():
    assert simulations.saving(simulations.Pool.played("easy easy", ONE_HAND, 8000)) > 1.2


@pytest.mark.parametrize(
    ("share", "wrong"),
    [(0.5, ("better", "worse")), (0.6, ("within-margin", "worse")), (0.4, ("within-margin", "better"))],
)
def test_the_sequential_test_keeps_its_error_rate(share, wrong):
    found, games = simulations.verdicts(share, 0.5, SequentialTest(0.1, 0.2), look=4, runs=300)
    assert sum(found[verdict] for verdict in wrong) <= 0.2 * 300
    assert games < 600


def test_the_sequential_interval_agrees_with_the_verdict():
    test = SequentialTest(0.02, 0.05)
    for sweeps in range(0, 400, 20):
        shares = {0: 150, WHOLE_WIN: 500, 2 * WHOLE_WIN: sweeps}
        low, high = test.interval(shares)
        assert test.verdict(shares) == ("better" if low > 0.5 else "worse" if high < 0.5 else "undecided")


@pytest.mark.parametrize(
    ("a", "b", "seats", "verdict", "words"),
    [
        ("easy", "uniform", 2, "better", "easy is better than uniform"),
        ("uniform", "easy", 3, "worse", "easy is better than uniform"),
        ("easy", "easy", 4, "within-margin", "easy #1 and easy #2 are within the margin"),
    ],
)
def test_compare_gives_its_verdict_in_words(a, b, seats, verdict, words):
    result = arena.compare(a, b, Rules(players=seats, target=None), margin=0.04, seed=1)
    assert (result.verdict, result.complete) == (verdict, True)
    assert str(result).startswith(words)


def test_compare_gives_up_at_its_limit():
    result = arena.compare("easy", "easy", ONE_HAND, max_games=50, seed=1)
    assert (result.verdict, result.games) == ("undecided", 50)
