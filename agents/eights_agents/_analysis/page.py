"""A review as one HTML page."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from eights_agents._analysis import wording
from eights_agents._analysis.mistakes import Decision
from eights_agents._analysis.sheet import Sheet
from eights_agents._pages import document, grid, paragraph, picture
from eights_env import View
from eights_env.cards import SUIT_NAMES
from eights_env.rendering._text import card_label, in_hand_order

_LEAST_SCALE = 0.2  # so that a clean sheet looks clean


def page(review: Sheet) -> str:
    parts = [
        "<h1>Crazy Eights review</h1>",
        paragraph(wording.heading(review), "quiet"),
        paragraph(wording.verdict(review), "verdict"),
        *(paragraph(warning, "warning") for warning in wording.warnings(review)),
        "<h2>Habits</h2>",
        picture(_costs_plot(review), "A plot of the costs below"),
        grid(wording.table(review)),
        paragraph(wording.key(review), "quiet"),
        "<h2>Costliest positions</h2>",
        *(map(_position, review.decisions) if review.decisions else [paragraph("No move had a clear cost.")]),
    ]
    return document("Crazy Eights review", parts)


def _position(decision: Decision) -> str:
    view = View.from_text(decision.position)
    sizes = view.hand_sizes[view.seat + 1 :] + view.hand_sizes[: view.seat]
    named = f", {SUIT_NAMES[view.suit]} named" if view.suit != view.top & 3 else ""
    scene = (
        f"Holding {' '.join(map(card_label, in_hand_order(view.hand)))} on {card_label(view.top)}{named}. "
        f"Cards in the other hands: {', '.join(map(str, sizes))}."
    )
    lines = (
        (wording.caption(decision), "quiet"),
        (scene, ""),
        (decision.reason, ""),
        (wording.command(decision), "command"),
    )
    return f'<div class="card">{"".join(paragraph(*line) for line in lines)}</div>'


def _costs_plot(review: Sheet) -> Figure:
    costs, lows, highs = np.array([(habit.cost, *habit.interval) for habit in review.habits]).T
    figure, rows = Figure(figsize=(5.5, 0.4 + 0.34 * len(costs))), np.arange(len(costs))
    axes = figure.add_axes((0, 0, 1, 1))
    colours = np.where(lows > 0, "#5b9bd1", "#c3cad2").tolist()
    axes.barh(
        rows, costs, 0.6, xerr=(costs - lows, highs - costs), color=colours, ecolor="#1d2530", capsize=3
    )
    axes.axvline(0, color="#56616e", linewidth=1)
    axes.set_yticks(rows, [habit.description for habit in review.habits])
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel="chance of winning given up in a match")
    axes.set_xlim(1.1 * min(0, lows.min()), 1.05 * max(_LEAST_SCALE, highs.max()))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right", "left"]].set_visible(False)
    return figure
