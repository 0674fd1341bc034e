"""A result as an HTML page and as a figure, and the figure of learning curves."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter
from numpy.typing import NDArray

from eights_agents._pages import document, drawn, grid, paragraph, picture, shortened
from eights_agents.benchmark import _wording
from eights_agents.benchmark._scores import Point
from eights_agents.benchmark._suites import Task
from eights_agents.benchmark._wording import Sheet
from eights_env._support import setting

_TITLE = "Crazy Eights benchmark"
_CAPTION = (
    "A dot is a score, hollow if it was sampled, and its bar the interval. Ticks below it are a method's seeds. "
    "The upright line marks the best score, or a fair share."
)
_INK, _FAINT = "#2166ac", "#8793a1"


def page(sheet: Sheet) -> str:
    parts = [
        f"<h1>{_TITLE}</h1>",
        paragraph(_wording.heading(sheet), "quiet"),
        "<h2>Scores</h2>",
        grid(_wording.overview(sheet)),
        *(paragraph(line, "quiet") for line in (*map(_wording.about, sheet.tasks), *_wording.key(sheet))),
        *([paragraph("\n".join(found), "warning")] if (found := _wording.warnings(sheet)) else []),
        picture(_plot(sheet), "A plot of the scores above"),
        paragraph(_CAPTION, "quiet"),
    ]
    for task in sheet.tasks:
        rules = ", ".join(setting(name, value) for name, value in task.fields.items())
        parts += [f"<h2>{task.name}</h2>", grid(_wording.by_part(sheet, task))]
        if rows := _wording.differences(sheet, task):
            parts.append(grid([["difference", _wording.UNITS[task.measure].title], *rows]))
        parts.append(paragraph(rules, "quiet"))
    return document(_TITLE, parts)


def figure(sheet: Sheet, form: str) -> bytes:
    return drawn(_plot(sheet), form)


def _plot(sheet: Sheet) -> Figure:
    """Return a figure with a panel for each task, and a row for each method."""
    names = [shortened(_wording.label(score)) for score in sheet.headlines(sheet.tasks[0])]
    plot = Figure(figsize=(1.9 * len(sheet.tasks), 0.35 + 0.34 * len(names)))
    spacing = {"left": 0, "right": 1, "bottom": 0, "top": 1, "wspace": 0.14}
    panels = plot.subplots(1, len(sheet.tasks), sharey=True, squeeze=False, gridspec_kw=spacing)[0]
    for axes, task in zip(panels, sheet.tasks, strict=True):
        _draw(axes, sheet, task)
    panels[0].set_yticks(range(len(names)), names, parse_math=False)
    panels[0].set_ylim(len(names) - 0.4, -0.6)
    return plot


def _draw(axes: Axes, sheet: Sheet, task: Task) -> None:
    title, scale, *_ = _wording.UNITS[task.measure]
    axes.axvline(100 / task.rules.players if task.measure == "win_rate" else 0, color="#c3cad2", linewidth=1)
    for row, score in enumerate(sheet.headlines(task)):
        if score.value is None:
            axes.text(
                0.5, row, "gap", transform=axes.get_yaxis_transform(), ha="center", va="center", c=_FAINT
            )
            continue
        if score.seeds > 1:
            own = (each for each in sheet.scores if (each.method, each.task) == (score.method, task.name))
            seeds = [scale * each.value for each in own if each.value is not None and not each.part]
            axes.plot(seeds, [row + 0.28] * len(seeds), "|", color=_FAINT, markersize=5)
        if score.low is not None and score.high is not None:
            axes.plot([scale * score.low, scale * score.high], [row, row], "-|", color=_INK)
        sampled = score.held_out is not None
        axes.plot(scale * score.value, row, "o", color=_INK, markersize=5, mfc="white" if sampled else _INK)
    axes.set(title=task.name, xlabel=title)
    axes.margins(x=0.12)
    axes.locator_params(axis="x", nbins=4)
    axes.tick_params(axis="y", left=False)
    axes.grid(axis="y", color="#edf0f3")
    axes.spines[["top", "right", "left"]].set_visible(False)


def curves_figure(points: Sequence[Point], form: str) -> bytes:
    """Return a figure with a row for each task, in which the curves run against steps and against CPU time."""
    tasks = {point.task: _wording.UNITS[point.measure] for point in points}
    colours = {method: f"C{at}" for at, method in enumerate(dict.fromkeys(point.method for point in points))}
    plot = Figure(figsize=(8, 0.4 + 2.8 * len(tasks)), layout="constrained")
    rows = plot.subplots(len(tasks), 2, sharey="row", squeeze=False)
    for panels, (task, unit) in zip(rows, tasks.items(), strict=True):
        for method, colour in colours.items():
            runs: dict[str, list[tuple[float, float, float]]] = {}
            for point in points:
                if (point.method, point.task) == (method, task) and point.value is not None:
                    runs.setdefault(point.run, []).append((point.steps, point.cpu_seconds, point.value))
            for column, axes in enumerate(panels if runs else ()):
                _draw_runs(
                    axes, [np.array(own)[:, [column, 2]] * (1, unit.scale) for own in runs.values()], colour
                )
        for axes, measure in zip(panels, ("training steps", "CPU-seconds"), strict=True):
            axes.set(title=task, xlabel=measure)
            if not axes.lines:
                axes.set(xticks=[], yticks=[])
                axes.text(0.5, 0.5, "gap", transform=axes.transAxes, ha="center", va="center", c=_FAINT)
                continue
            axes.xaxis.set_major_formatter(EngFormatter())
            axes.locator_params(axis="x", nbins=5)
            axes.grid(color="#edf0f3")
            axes.spines[["top", "right"]].set_visible(False)
        panels[0].set_ylabel(unit.title)
    lines, names = [Line2D([], [], color=each) for each in colours.values()], map(shortened, colours)
    for text in plot.legend(
        lines, list(names), loc="outside lower center", ncols=4, frameon=False
    ).get_texts():
        text.set_parse_math(False)
    return drawn(plot, form)


def _draw_runs(axes: Axes, runs: list[NDArray[np.float64]], colour: str) -> None:
    """Draw each run's (points, 2) curve faintly, and their mean over the range that all of them cover."""
    for own in runs:
        axes.plot(*own.T, ".-", color=colour, alpha=0.35, linewidth=0.8, markersize=4)
    places = np.unique(np.concatenate(runs)[:, 0])
    means = np.mean([np.interp(places, own[:, 0], own[:, 1], np.nan, np.nan) for own in runs], axis=0)
    axes.plot(places, means, color=colour, linewidth=2)
