"""The stored results as the tables and the figure of docs/benchmark.md."""

import itertools
from pathlib import Path

import numpy as np

from benchmarks.measuring import Table
from benchmarks.page import publish
from benchmarks.reference.store import (
    BOTS,
    BUDGETS,
    LONGER,
    RANKED,
    RATES,
    SEEDS,
    TASKS,
    stored,
    tuned_factor,
)
from eights_agents.benchmark import Curves, Point, Score
from eights_agents.benchmark._positions import KINDS
from eights_agents.benchmark._scores import difference, over_seeds
from eights_agents.benchmark._suites import LATEST
from eights_agents.benchmark._wording import shown, shown_figure

DOCS = Path(__file__).parents[2] / "docs"


def tables() -> dict[str, dict[str, Table]]:
    """By page, and by their place in it."""
    makers = _sizes, _bots, _baselines, _budgets, _bounds, _positions, _savings
    return {"benchmark.md": {make.__name__.removeprefix("_"): make() for make in makers}}


def publish_all() -> None:
    for page, own in tables().items():
        publish(own, DOCS / page)
    _curves().save(DOCS / "images" / "learning.svg", overwrite=True)


def _sizes() -> Table:
    rows = [
        (
            f"`{rules}`",
            f"{found['histories']:,}",
            f"{found['information_states']:,}",
            f"{found['value']:.3f}",
            f"{found['walking_seconds']:.1f}",
            f"{found['solving_seconds']:.1f}",
            f"{found['peak_bytes'] / 2**30:.1f}",
        )
        for rules, found in stored("sizes").items()
    ]
    return Table(
        ("", "Histories", "States with a choice", "Value", "Walk, CPU-s", "Solve, CPU-s", "GiB"), rows
    )


def _stalled(score: Score) -> float:
    return 100 * score.stalled_hands / score.hands


def _bots() -> Table:
    rows = []
    for bot in BOTS:
        scores = [Score(**row) for task in TASKS for row in stored("bots")[f"{bot}/{task}"]["scores"]]
        own = {score.task: shown(score) for score in scores if score.opponent is None}
        worst = (
            max(_stalled(each) for each in scores if each.task == task) for task in ("action", "classic")
        )
        rows.append((f"`{bot}`", *(own[task] for task in TASKS), ", ".join(f"{each:.1f}" for each in worst)))
    return Table(("Bot", *(f"`{task}`" for task in TASKS), "Most stalled, %"), rows)


def _regrets() -> dict[tuple[str, str | None], Score]:
    """By bot and kind of decision."""
    return {(row["method"], row["kind"]): Score(**row) for row in stored("positions")["regrets"]["scores"]}


def _positions() -> Table:
    regrets, rows = _regrets(), []
    for bot in RANKED:
        wins = [0.5 + _duel(bot, other)[0] for other in RANKED if other != bot]
        kinds = (shown(regrets[bot, kind]).split()[0] for kind in KINDS)
        rows.append((f"`{bot}`", f"{100 * np.mean(wins):.1f}", shown(regrets[bot, None]), *kinds))
    return Table(("Bot", "Duels won, %", "Regret, points", *(f"`{kind}`" for kind in KINDS)), rows)


def _duel(one: str, other: str) -> tuple[float, float]:
    """The first bot's lead over a fair share, and the width of its interval."""
    results = stored("positions")
    sign, found = (
        (1, results[job])
        if (job := f"duel/{one}/{other}") in results
        else (-1, results[f"duel/{other}/{one}"])
    )
    return sign * (found["win_rate"] - 0.5), found["interval"][1] - found["interval"][0]


def _savings() -> Table:
    """Compare regret with two ways of using games, on each pair of bots that the games tell apart.

    A method needs choices in proportion to those that it used, times the square of its interval over its gap.
    """
    results, regrets, rows = stored("positions"), _regrets(), []
    choices = results[f"duel/{RANKED[0]}/{RANKED[1]}"]["games"] * results["choices"]["in_a_game"]

    def duel(one: str, other: str) -> tuple[float, float, float]:
        return *_duel(one, other), choices

    def panel(one: str, other: str) -> tuple[float, float, float]:
        """Only the choices of these two count, which are half of those in their games."""
        rest = [bot for bot in RANKED if bot not in (one, other)]
        own, theirs = (np.array([_duel(bot, each) for each in rest]) for bot in (one, other))
        return (own - theirs)[:, 0].sum(), np.hypot.reduce([*own[:, 1], *theirs[:, 1]]), choices * len(rest)

    for name, games in (("against the other bots", panel), ("against each other", duel)):
        savings, agreed, parted = [], 0, 0
        for one, other in itertools.combinations(RANKED, 2):
            (lead, width, used), found = (
                games(one, other),
                difference([regrets[one, None]], [regrets[other, None]]),
            )
            if abs(lead) > width / 2:
                agrees = (lead > 0) == (found.value < 0)
                agreed, parted = agreed + agrees, parted + (agrees and not found.low <= 0 <= found.high)
                needed = 2 * regrets[one, None].positions * ((found.high - found.low) / found.value) ** 2
                savings.append(agrees * used * (width / lead) ** 2 / needed)
        saving = f"{np.median(savings):.1f} ({min(savings):.1f} to {max(savings):.0f})"
        rows.append((name, str(len(savings)), str(agreed), str(parted), saving))
    header = "Games", "Pairs told apart", "Regret agrees", "At 95%", "Times fewer choices: median (range)"
    return Table(header, rows)


def _seeds(section: str, job: str, opponent: str | None = None) -> list[Score]:
    """Return each seed's score, on the task or against one opponent."""
    rows = (row for seed in SEEDS for row in stored(section)[f"{job}/{seed}"]["scores"])
    return [Score(**row) for row in rows if row["opponent"] == opponent]


def _millions(section: str, job: str) -> str:
    return f"{np.mean([stored(section)[f'{job}/{seed}']['curve'][-1][0] for seed in SEEDS]) / 1e6:.1f}"


def _baselines() -> Table:
    rows = []
    for task, seconds in BUDGETS.items():
        label = f"`{task}`, {seconds} s"
        for method, rate in RATES.items():
            own = _seeds("baselines", f"{task}/{method}")
            gap = shown_figure(difference(own, _seeds("baselines", f"{task}/PPO")), own[0].measure, "+")
            cost = f"{rate * tuned_factor(task, method):.2g}", _millions("baselines", f"{task}/{method}")
            first = method == "PPO"
            rows.append((label * first, method, *cost, shown(over_seeds(own)), gap * (not first)))
    return Table(("Task, CPU time", "Method", "Rate", "Million steps", "Score", "Less PPO's"), rows)


def _budgets() -> Table:
    rows = []
    for seconds in map(str, LONGER):
        scores = (over_seeds(_seeds("budgets", seconds, each)) for each in (None, "easy", "panel-1"))
        rows.append((seconds, _millions("budgets", seconds), *map(shown, scores)))
    return Table(("CPU-s", "Million steps", "Score", "Against `easy`", "Against `panel-1`"), rows)


def _bounds() -> Table:
    rows = []
    for job, found in stored("bounds").items():
        (rules, agent), truth = job.split("/"), found.get("exploitability")
        cost = f"{found['training_seconds']:.0f}", f"{found['games']:,}"
        bound = "{:.3f} [{:.3f}, {:.3f}]".format(*found["bound"])
        shown_truth = f"{truth:.4f}" if truth else "unknown"
        rows.append((f"`{rules}`", found.get("agent", f"`{agent}`"), *cost, bound, shown_truth))
    return Table(("Rules", "Agent", "CPU-s", "Hands", "Bound", "Exact"), rows)


def _curves() -> Curves:
    points = []
    for job, found in stored("baselines").items():
        (task, method, seed), measure = job.split("/"), found["scores"][0]["measure"]
        points += [
            Point(method, seed, steps, seconds, task, measure, value, None, None, None)
            for steps, seconds, value in found["curve"]
        ]
    return Curves(LATEST, tuple(points))
