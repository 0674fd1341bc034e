"""A result as a figure, and as an HTML page."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eights_agents._pages import document, drawn, grid, paragraph, picture, shortened
from eights_agents.benchmark import _wording
from eights_agents.benchmark._suites import Task
from eights_agents.benchmark._wording import Sheet
from eights_env._support import setting

_TITLE = "Crazy Eights benchmark"
_CAPTION = (
    "A dot is a score, hollow if it was sampled, and its bar the interval. Ticks below it are a method's seeds. "
    "The upright line marks an equilibrium, or a fair share."
)
_INK, _FAINT = "#2166ac", "#8793a1"


def page(sheet: Sheet) -> str:
    measures = (f"{task.name}: {_wording.measure(task)} ({_wording.about(task)})." for task in sheet.tasks)
    parts = [
        f"<h1>{_TITLE}</h1>",
        paragraph(_wording.heading(sheet), "quiet"),
        "<h2>Scores</h2>",
        grid(_wording.overview(sheet)),
        *(paragraph(line, "quiet") for line in (*measures, *_wording.key(sheet))),
        *([paragraph("\n".join(found), "warning")] if (found := _wording.warnings(sheet)) else []),
        picture(_plot(sheet), "A plot of the scores above"),
        paragraph(_CAPTION, "quiet"),
    ]
    for task in sheet.tasks:
        rules = ", ".join(setting(name, value) for name, value in task.fields.items())
        parts += [f"<h2>{task.name}</h2>", grid(_wording.by_opponent(sheet, task)), paragraph(rules, "quiet")]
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
    scale = 1 if task.samples else 100
    axes.axvline(0 if task.samples else 100 / task.rules.players, color="#c3cad2", linewidth=1)
    for row, score in enumerate(sheet.headlines(task)):
        if score.value is None:
            axes.text(
                0.5, row, "gap", transform=axes.get_yaxis_transform(), ha="center", va="center", c=_FAINT
            )
            continue
        if score.seeds > 1:
            own = (each for each in sheet.scores if (each.method, each.task) == (score.method, task.name))
            seeds = [scale * each.value for each in own if each.value is not None and not each.opponent]
            axes.plot(seeds, [row + 0.28] * len(seeds), "|", color=_FAINT, markersize=5)
        if score.low is not None and score.high is not None:
            axes.plot([scale * score.low, scale * score.high], [row, row], "-|", color=_INK)
        sampled = score.held_out is not None
        axes.plot(scale * score.value, row, "o", color=_INK, markersize=5, mfc="white" if sampled else _INK)
    axes.set(title=task.name, xlabel=_wording.measure(task))
    axes.margins(x=0.12)
    axes.locator_params(axis="x", nbins=4)
    axes.tick_params(axis="y", left=False)
    axes.grid(axis="y", color="#edf0f3")
    axes.spines[["top", "right", "left"]].set_visible(False)
