"""Rows of text in columns: the arena's figures, and the listings."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from eights_env._support import printable


def make_console(stderr: bool = False) -> Console:
    """Return a console that wraps lines only in a terminal."""
    console = Console(stderr=stderr, highlight=False)
    if not console.is_terminal:  # a log has no edge to fold names at
        console.width = 2000
    return console


def figures_grid(rows: list[list[str]], width: int) -> Table:
    """Return a table of named rows of figures for this width, in which long names wrap before figures do."""
    figures = sum(2 + max(map(len, column)) for column in list(zip(*rows, strict=True))[1:])
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    grid.add_column(Text(rows[0][0]), overflow="fold", max_width=max(12, width - figures - 1))
    for heading in rows[0][1:]:
        grid.add_column(Text(heading), justify="right", overflow="fold")
    for row in rows[1:]:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    return grid


def print_listing(rows: list[list[str]]) -> None:
    """Print terms and what they mean, under the headings in the first row."""
    grid = Table(*rows[0], box=None, pad_edge=False)
    grid.columns[0].no_wrap = True
    for row in rows[1:]:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    make_console().print(grid)
