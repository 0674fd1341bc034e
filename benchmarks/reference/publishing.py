"""The stored results as the tables and the figure of the docs. They say what has not been run."""

import itertools
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from benchmarks.measuring import Table
from benchmarks.page import publish
from benchmarks.reference.store import BOTS, BOUNDS, ITERATIONS, RANKED, SEEDS, Found, stored
from eights_agents._pages import drawn
from eights_agents.benchmark import Score
from eights_agents.benchmark._positions import KINDS
from eights_agents.benchmark._scores import difference, over_seeds
from eights_agents.benchmark._suites import SUITES
from eights_agents.benchmark._wording import shown
from eights_env._support import write_file

DOCS = Path(__file__).parents[2] / "docs"
_METHODS = {"MlpPolicy": "#e08214", "EightsPolicy": "#2166ac", "self-play": "#1b7837", "NFSP": "#762a83"}
_NOT_RUN = "not run"
_CFR = f"CFR+, {ITERATIONS} iterations"


def tables() -> dict[str, dict[str, Table]]:
    """By page, and by their place in it."""
    makers = _sizes, _bots, _learning, _bounds, _positions, _savings
    return {"benchmark.md": {make.__name__.removeprefix("_"): make() for make in makers}}


def publish_all() -> None:
    for page, own in tables().items():
        publish(own, DOCS / page)
    write_file(DOCS / "images" / "learning.svg", drawn(_plot(), "svg"), overwrite=True)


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
    results, tasks, rows = stored("bots"), SUITES["eights-1"], []
    for bot in BOTS:
        if bot not in results:
            rows.append((f"`{bot}`", _NOT_RUN, *[""] * (len(tasks) + 1)))
            continue
        scores = [Score(**row) for row in results[bot]["scores"]]
        own = {score.task: score for score in scores if score.opponent is None}
        shares = (
            [_stalled(each) for each in scores if each.task == task.name]
            for task in tasks
            if not task.samples
        )
        stalled = ", ".join(f"{max(each):.1f}" for each in shares)
        figures = (shown(own[task.name]) for task in tasks)
        rows.append((f"`{bot}`", *figures, stalled, f"{results[bot]['cpu_seconds']:.0f}"))
    names = (f"`{task.name}`" + ("" if task.samples else ", %") for task in tasks)
    return Table(("Bot", *names, "Most stalled, %", "CPU-s"), rows)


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

    for name, games in (("against the other five", panel), ("against each other", duel)):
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


def _runs(task: str, method: str) -> list[Found]:
    """Every seed's, or none."""
    results, jobs = stored("learning") | stored("spiel"), [f"{task}/{method}/{seed}" for seed in SEEDS]
    return [results[job] for job in jobs] if all(job in results for job in jobs) else []


def _learning() -> Table:
    rows = []
    for method in _METHODS:
        ends = [run["curve"][-1] for run in _runs("tiny", method)]
        seeds = [Score(method, "", "tiny", None, "exploitability", end["value"]) for end in ends]
        on_suite = [Score(**run["score"]) for run in _runs("must-play", method)]
        cells = [shown(over_seeds(scores)) if scores else _NOT_RUN for scores in (seeds, on_suite)]
        if on_suite:
            cells[1] += f", with {_stalled(over_seeds(on_suite)):.1f}% stalled"
        name = f"`{method}`" if method.endswith("Policy") else method
        rows.append((name, cells[0], "" if method == "NFSP" else cells[1]))
    cfr = stored("spiel").get("CFR+")
    both = f"{cfr['ours']:.6f}, and {cfr['theirs']:.6f} by OpenSpiel's own count" if cfr else _NOT_RUN
    rows.append((_CFR, both, ""))
    return Table(("Method", "`tiny`", "`must-play`, %"), rows)


def _bounds() -> Table:
    rows = []
    for rules, agent in BOUNDS:
        if not (found := stored("bounds").get(f"{rules}/{agent}")):
            rows.append((f"`{rules}`", f"`{agent}`", "", _NOT_RUN, "", ""))
            continue
        bound, low, high = found["bound"]
        truth = f"{'~' * (found['held_out'] is not None)}{found['exploitability']:.4f}"
        figures = f"{bound:.3f} [{low:.3f}, {high:.3f}]", f"{bound / found['exploitability']:.0%}"
        rows.append((f"`{rules}`", f"`{agent}`", truth, *figures, f"{found['steps'] / 1000:,.0f}"))
    return Table(("Rules", "Agent", "Exploitability", "Trained bound", "Share", "Thousand choices"), rows)


def _plot() -> Figure:
    """Each line is the mean of the seeds, and its band their range."""
    panels = [("tiny", 1, "Exploitability")]
    if any(_runs("must-play", method) for method in _METHODS):
        panels.append(("must-play", 100, "Hands won against easy, %"))
    plot = Figure(figsize=(5 + 2 * len(panels), 3.4), layout="constrained")
    for axes, (task, scale, measure) in zip(
        plot.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
    ):
        for method, colour in _METHODS.items():
            if runs := _runs(task, method):
                points = [
                    [(point["steps"], scale * point["value"]) for point in run["curve"]] for run in runs
                ]
                steps, values = np.transpose(points)  # each (points, seeds)
                axes.plot(steps.mean(axis=1), values.mean(axis=1), ".-", color=colour, label=method)
                band = values.min(axis=1), values.max(axis=1)
                axes.fill_between(steps.mean(axis=1), *band, color=colour, alpha=0.18, linewidth=0)
        axes.set(title=task, xlabel="Choices learned from", ylabel=measure)
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    tiny = plot.axes[0]
    if cfr := stored("spiel").get("CFR+"):
        tiny.axhline(cfr["ours"], color="#56616e", linestyle="--", linewidth=1, label=_CFR)
    tiny.set_ylim(bottom=0)
    plot.legend(*tiny.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    return plot
