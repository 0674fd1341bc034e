"""A result as one HTML page that needs no other file, no network and no script."""

import base64
import io
import math
import warnings
from collections.abc import Iterable, Sequence
from html import escape

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from eights_agents.arena._report import wording
from eights_agents.arena._statistics.figures import Figures, FiguresWithVerdict, labels
from eights_env._support import printable, printable_lines, setting

_MOST_CELLS_WITH_NUMBERS = 14
_LONGEST_LABEL = 28
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1d2530; background: #fff; margin: 2rem auto;
       max-width: 62rem; padding: 0 1rem; overflow-wrap: anywhere }
h1 { margin-bottom: 0 } h2 { margin: 2rem 0 .25rem; font-size: 1.2rem }
p { margin: .4rem 0 } .quiet { color: #56616e }
.verdict, .warning { padding: .6rem .9rem; border-left: 4px solid; white-space: pre-line; margin: .8rem 0 }
.verdict { background: #eaf2fb; border-color: #2166ac }
.warning { background: #fff5e0; border-color: #c77c02 }
.wide { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; text-align: right; border-bottom: 1px solid #d9dee4; white-space: nowrap }
th:first-child { text-align: left; white-space: normal; min-width: 7rem; max-width: 20rem }
thead th { color: #56616e; font-weight: 600 } img { max-width: 100% }
"""


def page(result: Figures) -> str:
    order = wording.ranked(result)
    parts = ["<h1>Crazy Eights arena</h1>", _paragraph(wording.heading(result), "quiet")]
    if isinstance(result, FiguresWithVerdict):
        parts.append(_paragraph(str(result), "verdict"))
    parts += [_paragraph(warning, "warning") for warning in result.warnings]
    parts += [
        "<h2>Standings</h2>",
        _grid(wording.standings(result)),
        _paragraph(wording.key(result), "quiet"),
    ]
    if result.games and len(order) > 1:
        parts += [
            "<h2>Ratings</h2>",
            _paragraph("Elo points with 95% intervals. The agents here average 0.", "quiet"),
            _picture(_ratings_plot(result, order), "A plot of the ratings above"),
            "<h2>Head to head</h2>",
            _paragraph(wording.MATRIX_KEY, "quiet"),
            _picture(_matrix_plot(result, order), "A plot of the head-to-head shares below"),
            _grid(wording.matrix(result, intervals=True)),
        ]
    parts += ["<h2>Play</h2>", _grid(wording.habits(result)), *map(_paragraph, wording.play(result))]
    rules = ", ".join(setting(name, value) for name, value in result.rules.to_dict().items())
    parts += ["<h2>Rules</h2>", _paragraph(rules), _paragraph(f"eights-env {result.version}", "quiet")]
    body = "\n".join(parts)
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Crazy Eights arena</title>
<style>{_STYLE}</style>
</head>
<body>
{body}
</body>
</html>
"""


def _text(text: str) -> str:
    return escape(printable_lines(text))


def _paragraph(text: str, kind: str = "") -> str:
    return f'<p class="{kind}">{_text(text)}</p>' if kind else f"<p>{_text(text)}</p>"


def _grid(rows: Sequence[Sequence[str]]) -> str:
    def cells(tag: str, texts: Iterable[str]) -> str:
        return "".join(f"<{tag}>{_text(text)}</{tag}>" for text in texts)

    body = "\n".join(f"<tr>{cells('th', row[:1])}{cells('td', row[1:])}</tr>" for row in rows[1:])
    return f'<div class="wide"><table><thead><tr>{cells("th", rows[0])}</tr></thead>\n{body}</table></div>'


def _picture(figure: Figure, description: str) -> str:
    """As an image, in which nothing can run. Its text stays text, so the browser's fonts draw any name."""
    file = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "eights"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format="svg", bbox_inches="tight", pad_inches=0.25, metadata={"Date": None})
    data = base64.b64encode(file.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/svg+xml;base64,{data}">'


def _short_labels(result: Figures, order: list[int]) -> list[str]:
    """The end of a long name is the part that tells it from others."""
    names = [printable(labels(result)[agent]) for agent in order]
    return [name if len(name) <= _LONGEST_LABEL else "\u2026" + name[1 - _LONGEST_LABEL :] for name in names]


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
    axes.set_xticks(
        ticks, names, parse_math=False, rotation=40, ha="right", rotation_mode="anchor", size=size
    )
    axes.set_yticks(ticks, names, parse_math=False, size=size)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    for (row, column), value in np.ndenumerate(
        shares if len(order) <= _MOST_CELLS_WITH_NUMBERS else shares[:0]
    ):
        if not math.isnan(value):
            colour = "white" if abs(value - 50) > 0.48 * reach else "#1d2530"
            axes.text(column + 0.5, row + 0.5, f"{value:.1f}", ha="center", va="center", color=colour)
    figure.colorbar(mesh, figure.add_axes((1.04, 0, 0.18 / side, 1)), label="row's share, %")
    return figure
