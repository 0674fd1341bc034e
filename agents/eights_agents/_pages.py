"""The parts of a report: one HTML page that needs no other file, no network and no script."""

import base64
import io
import warnings
from collections.abc import Iterable, Sequence
from html import escape

from matplotlib import rc_context
from matplotlib.figure import Figure

from eights_env._support import printable, printable_lines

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
@media (min-width: 40rem) { th:first-child { min-width: 12rem; position: sticky; left: 0; background: #fff } }
thead th { color: #56616e; font-weight: 600 } img { max-width: 100% }
.card { border: 1px solid #d9dee4; border-radius: 6px; padding: .5rem .9rem; margin: .8rem 0 }
.command { font: 13px/1.4 ui-monospace, monospace; background: #f4f6f8; padding: .5rem; user-select: all }
"""


def document(title: str, parts: Iterable[str]) -> str:
    """Return a whole page around `parts`, which are HTML."""
    body = "\n".join(parts)
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{_text(title)}</title>
<style>{_STYLE}</style>
</head>
<body>
{body}
</body>
</html>
"""


def _text(text: str) -> str:
    return escape(printable_lines(text))


def paragraph(text: str, kind: str = "") -> str:
    """Return text as an escaped paragraph of the CSS class `kind`."""
    return f'<p class="{kind}">{_text(text)}</p>' if kind else f"<p>{_text(text)}</p>"


def grid(rows: Sequence[Sequence[str]]) -> str:
    """Return rows of text as a table, whose first row and first column are headings."""

    def cells(tag: str, texts: Iterable[str]) -> str:
        return "".join(f"<{tag}>{_text(text)}</{tag}>" for text in texts)

    body = "\n".join(f"<tr>{cells('th', row[:1])}{cells('td', row[1:])}</tr>" for row in rows[1:])
    return f'<div class="wide"><table><thead><tr>{cells("th", rows[0])}</tr></thead>\n{body}</table></div>'


def picture(figure: Figure, description: str) -> str:
    """Return a figure as an inline `img` element, in which no script can run."""
    data = base64.b64encode(drawn(figure, "svg")).decode()
    return f'<img alt="{description}" src="data:image/svg+xml;base64,{data}">'


def drawn(figure: Figure, form: str) -> bytes:
    """Return a figure as an `svg` or `pdf` file whose text is kept as text, with no Type 3 fonts."""
    file, undated = io.BytesIO(), {"Date" if form == "svg" else "CreationDate": None}
    fonts = rc_context({"svg.fonttype": "none", "svg.hashsalt": "eights", "pdf.fonttype": 42})
    with fonts, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format=form, bbox_inches="tight", pad_inches=0.25, metadata=undated)
    return file.getvalue()


def shortened(name: str) -> str:
    """Return a name short enough for a plot. It keeps the end, where long names differ."""
    name = printable(name)
    return name if len(name) <= _LONGEST_LABEL else "\u2026" + name[1 - _LONGEST_LABEL :]
