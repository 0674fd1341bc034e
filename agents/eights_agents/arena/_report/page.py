"""A result as one HTML page that needs no other file, no network and no script."""

import math

import numpy as np
from matplotlib.figure import Figure

from eights_agents._pages import document, grid, paragraph, picture, shortened
from eights_agents.arena._report import wording
from eights_agents.arena._statistics.figures import Figures, FiguresWithVerdict, LeagueFigures, labels
from eights_env._support import setting

_MOST_CELLS_WITH_NUMBERS = 14
_MOST_SLANTED_NAMES = 30  # more would overlap


def page(result: Figures) -> str:
    order = wording.ranked(result)
    title = f"Crazy Eights {'league' if isinstance(result, LeagueFigures) else 'arena'}"
    parts = [f"<h1>{title}</h1>", paragraph(wording.heading(result), "quiet")]
    if isinstance(result, FiguresWithVerdict):
        parts.append(paragraph(str(result), "verdict"))
    warnings = [paragraph(warning, "warning") for warning in result.warnings]
    key = paragraph(wording.key(result), "quiet")
    standings = ["<h2>Standings</h2>", grid(wording.standings(result)), key]
    # A contest can have a page of entries that failed.
    parts += standings + warnings if isinstance(result, LeagueFigures) else warnings + standings
    if result.games and len(order) > 1:
        parts += [
            "<h2>Ratings</h2>",
            paragraph(wording.ratings_key(result), "quiet"),
            picture(_ratings_plot(result, order), "A plot of the ratings above"),
            "<h2>Head to head</h2>",
            paragraph(wording.MATRIX_KEY, "quiet"),
            picture(_matrix_plot(result, order), "A plot of the head-to-head shares below"),
            grid(wording.matrix(result, intervals=True)),
        ]
    parts += ["<h2>Play</h2>", grid(wording.habits(result)), *map(paragraph, wording.play(result))]
    rules = ", ".join(setting(name, value) for name, value in result.rules.to_dict().items())
    parts += ["<h2>Rules</h2>", paragraph(rules), paragraph(f"eights-env {result.version}", "quiet")]
    return document(title, parts)


def _short_labels(result: Figures, order: list[int]) -> list[str]:
    return [shortened(labels(result)[agent]) for agent in order]


def _ratings_plot(result: Figures, order: list[int]) -> Figure:
    values, lows, highs = np.array([result.agents[agent].rating for agent in order]).T
    figure = Figure(figsize=(7, 0.5 + 0.36 * len(order)))
    axes = figure.add_axes((0, 0, 1, 1))
    rows = np.arange(len(order))
    axes.axvline(0, color="#c3cad2", linewidth=1)
    axes.errorbar(values, rows, xerr=(values - lows, highs - values), fmt="o", color="#2166ac", capsize=4)
    axes.set_yticks(rows, _short_labels(result, order), parse_math=False)
    axes.set(ylim=(len(order) - 0.4, -0.6), xlabel="rating")
    axes.grid(axis="y", color="#edf0f3")
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _matrix_plot(result: Figures, order: list[int]) -> Figure:
    shares = np.array([[100 * result.head_to_head[row][column].value for column in order] for row in order])
    reach = max(10.0, float(np.nan_to_num(abs(shares - 50)).max()))
    side = min(8.0, 1.6 + 0.55 * len(order))
    figure = Figure(figsize=(side, side))
    axes = figure.add_axes((0, 0, 1, 1))
    mesh = axes.pcolormesh(shares, cmap="RdBu", vmin=50 - reach, vmax=50 + reach, edgecolors="white")
    ticks, names = np.arange(len(order)) + 0.5, _short_labels(result, order)
    size = min(10, 480 / len(order))
    angle, middle = (40, "top") if len(order) <= _MOST_SLANTED_NAMES else (90, "center")
    axes.set_xticks(ticks, names, parse_math=False, size=size, ha="right", va=middle, rotation_mode="anchor")
    axes.tick_params("x", labelrotation=angle)
    axes.set_yticks(ticks, names, parse_math=False, size=size)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    for (row, column), value in np.ndenumerate(shares):
        if len(order) <= _MOST_CELLS_WITH_NUMBERS and not math.isnan(value):
            colour = "white" if abs(value - 50) > 0.48 * reach else "#1d2530"
            axes.text(column + 0.5, row + 0.5, f"{value:.1f}", ha="center", va="center", color=colour)
    figure.colorbar(mesh, figure.add_axes((1.04, 0, 0.18 / side, 1)), label="row's share, %")
    return figure
