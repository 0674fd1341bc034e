"""Output and input, for a terminal or a pipe."""

import contextlib
import importlib
import sys
import textwrap
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from eights_env import Game, View
from eights_env._support import printable
from eights_env.cards import SUITS
from eights_env.rendering._text import SYMBOLS, painted, table_text

LETTERS = str.maketrans(SYMBOLS + "…", SUITS + "~")


class Screen:
    """Prints wrapped text and reads typed lines. Colour is used in a terminal, unless NO_COLOR is set."""

    def __init__(self) -> None:
        self._console = Console(highlight=False, soft_wrap=True)
        self._has_symbols = self._console.encoding.startswith("utf")
        self.interactive = sys.stdin.isatty() and sys.stdout.isatty()
        if hasattr(sys.stdin, "reconfigure"):
            with contextlib.suppress(OSError):  # too late once something has been read
                sys.stdin.reconfigure(errors="replace")
        if self.interactive:
            with contextlib.suppress(ImportError):  # line editing, where Python has it
                importlib.import_module("readline")

    @property
    def _width(self) -> int:
        return max(30, min(self._console.width, 120))

    def say(self, *lines: str, style: str = "") -> None:
        """Print the lines as plain text, so that no escape code or markup in them has any effect."""
        for line in lines or ("",):
            plain = printable(line)
            indent = " " * (len(plain) - len(plain.lstrip()) + 2)
            for part in textwrap.wrap(
                plain, self._width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
            ) or [""]:
                text = painted(part)
                self._console.print(
                    Text.from_ansi(text if self._has_symbols else text.translate(LETTERS), style=style)
                )

    def table(self, position: Game | View, names: Sequence[str]) -> None:
        text = table_text(position, names, color=False, closing=False, width=self._width)
        self.say("", *text.split("\n"))

    def ask(self, prompt: str) -> str:
        """Return a typed line. The end of input raises EOFError."""
        try:
            answer = input(prompt)
        except (EOFError, KeyboardInterrupt):
            self.say()
            raise
        if not self.interactive:
            self.say(answer[:200])
        return answer.lstrip("\ufeff").strip()
