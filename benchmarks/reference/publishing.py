"""The stored results as the tables and the figure of the docs. A row that is not measured is left out."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from benchmarks.measuring import Table
from benchmarks.page import publish
from benchmarks.reference.bots import BOTS
from benchmarks.reference.store import ITERATIONS, Found, stored
from eights_agents._pages import drawn
from eights_agents.benchmark import Score
from eights_agents.benchmark._scores import over_seeds
from eights_agents.benchmark._suites import SUITES
from eights_agents.benchmark._wording import shown
from eights_env._support import write_file

DOCS = Path(__file__).parents[2] / "docs"
_METHODS = {"MlpPolicy": "#e08214", "EightsPolicy": "#2166ac", "self-play": "#1b7837", "NFSP": "#762a83"}
_CFR = f"CFR+, {ITERATIONS} iterations"


def publish_all() -> None:
    publish({"sizes": _sizes()}, DOCS / "exact.md")
    publish({"bots": _bots(), "learning": _learning(), "bounds": _bounds()}, DOCS / "benchmark.md")
    write_file(DOCS / "images" / "learning.svg", drawn(_plot(), "svg"), overwrite=True)


def _sizes() -> Table:
    rows = [
        (
            f"`{rules}`",
            f"{found['histories']:,}",
            f"{found['information_states']:,}",
            f"{found['value']:.4f}",
            f"{found['walking_seconds']:.1f}",
            f"{found['solving_seconds']:.1f}",
            f"{found['peak_bytes'] / 2**30:.1f}",
        )
        for rules, found in stored("sizes").items()
    ]
    return Table(
        ("", "Histories", "States with a choice", "Value", "Walk, CPU-s", "Solve, CPU-s", "GiB"), rows
    )


def _bots() -> Table:
    results, tasks, rows = stored("bots"), SUITES["eights-1"], []
    for bot in (bot for bot in BOTS if bot in results):
        own = {row["task"]: Score(**row) for row in results[bot]["scores"] if row["opponent"] is None}
        played = [own[task.name] for task in tasks if not task.samples]
        stalled = ", ".join(f"{100 * score.stalled_hands / score.hands:.1f}" for score in played)
        figures = (shown(own[task.name]) for task in tasks)
        rows.append((f"`{bot}`", *figures, stalled, f"{results[bot]['cpu_seconds']:.0f}"))
    names = (f"`{task.name}`" + ("" if task.samples else ", %") for task in tasks)
    return Table(("Bot", *names, "Hands stalled in those three, %", "CPU-s"), rows)


def _runs(task: str, method: str) -> list[Found]:
    results = stored("learning") | stored("spiel")
    return [found for job, found in results.items() if job.startswith(f"{task}/{method}/")]


def _learning() -> Table:
    rows = []
    for method in _METHODS:
        ends = [run["curve"][-1] for run in _runs("tiny", method)]
        seeds = [Score(method, "", "tiny", None, "exploitability", end["value"]) for end in ends]
        on_suite = [Score(**run["score"]) for run in _runs("must-play", method)]
        cells = [shown(over_seeds(scores)) if scores else "" for scores in (seeds, on_suite)]
        if any(cells):
            rows.append((f"`{method}`" if method.endswith("Policy") else method, *cells))
    if cfr := stored("spiel").get("CFR+"):
        rows.append((_CFR, f"{cfr['ours']:.6f}, and {cfr['theirs']:.6f} by OpenSpiel's own count", ""))
    return Table(("Method", "`tiny`", "`must-play`, %"), rows)


def _bounds() -> Table:
    rows = []
    for job, found in stored("bounds").items():
        (rules, agent), (bound, low, high) = job.split("/"), found["bound"]
        truth = f"{'~' * (found['held_out'] is not None)}{found['exploitability']:.4f}"
        figures = f"{bound:.3f} [{low:.3f}, {high:.3f}]", f"{bound / found['exploitability']:.0%}"
        rows.append((f"`{rules}`", f"`{agent}`", truth, *figures, f"{found['steps'] / 1000:,.0f}"))
    return Table(("Rules", "Agent", "Exploitability", "Trained bound", "Share", "Thousand choices"), rows)


def _plot() -> Figure:
    """Each line is the mean of the seeds, and its band their range."""
    plot = Figure(figsize=(9, 3.4), layout="constrained")
    tiny, must_play = plot.subplots(1, 2)
    for axes, task, scale in ((tiny, "tiny", 1), (must_play, "must-play", 100)):
        for method, colour in _METHODS.items():
            if runs := _runs(task, method):
                points = [
                    [(point["steps"], scale * point["value"]) for point in run["curve"]] for run in runs
                ]
                steps, values = np.transpose(points)  # each (points, seeds)
                axes.plot(steps.mean(axis=1), values.mean(axis=1), ".-", color=colour, label=method)
                band = values.min(axis=1), values.max(axis=1)
                axes.fill_between(steps.mean(axis=1), *band, color=colour, alpha=0.18, linewidth=0)
        axes.set_xlabel("Choices learned from")
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    if cfr := stored("spiel").get("CFR+"):
        tiny.axhline(cfr["ours"], color="#56616e", linestyle="--", linewidth=1, label=_CFR)
    tiny.set(title="tiny", ylabel="Exploitability", ylim=(0, None))
    must_play.set(title="must-play", ylabel="Hands won against easy, %")
    plot.legend(*tiny.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    return plot
