"""Stepping through a record, or printing it."""

from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Self

from eights_app._terminal import narration
from eights_app._terminal.screen import Screen
from eights_env._support import InputError, counted, from_text, quoted, warn, whole_number
from eights_env.records import Record, read

_HELP = (
    "  Enter, back (b)   one move on, or back",
    "  move N, hand N    go to the position after move N, or to the deal of hand N",
    "  start, end        go to the start or the end of the match",
    "  seat N, all       see what seat N (from 0) saw, or every card",
    "  skip              go on to the file's next match",
    "  quit (q)          leave",
)
_MOST_WARNINGS = 10
_MOST_BAD_LINES_AT_FIRST = 1000  # after which it is plainly some other kind of file


class GoodMatches:
    """Iterates over a file's matches, skipping its damaged lines. If there were any, leaving the block raises."""

    def __init__(self, file: Path) -> None:
        self._file, self._good, self._bad = file, 0, 0
        self._errors: list[InputError] = []  # the first few

    def __enter__(self) -> Self:
        return self

    def __iter__(self) -> Iterator[Record]:
        reported = 0
        for record in read(self._file, self._skip):
            for error in self._errors[reported:]:  # only now, so that a file with no match gets one line
                warn(f"skipped {error}")
            reported, self._good = len(self._errors), self._good + 1
            yield record

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if self._bad and (kind is None or (kind is InputError and not self._good)):
            more = f" (and {counted(self._bad - 1, 'more bad line')})" if self._bad > 1 else ""
            raise InputError(f"{self._errors[0]}{more}") from None

    def _skip(self, error: InputError) -> None:
        self._bad += 1
        if self._bad <= _MOST_WARNINGS:
            self._errors.append(error)
        if not self._good and (self._bad >= _MOST_BAD_LINES_AT_FIRST or not self._file.is_file()):
            raise error  # a device or a pipe may have no end


class Viewer:
    """Shows one match as a seat saw it or, if `seat` is None, with all the cards."""

    def __init__(self, screen: Screen, record: Record, number: int, seat: int | None) -> None:
        self._screen, self._record, self._number = screen, record, number
        self._names = narration.seat_names(record.players)
        self.seat = None if seat is None else whole_number("seat", seat, 0, record.rules.players - 1)
        # How many moves come before each hand's deal.
        *self._deals, self._length = accumulate(record.hand_lengths, initial=0)
        self._rewind()

    def print_all(self) -> None:
        self._introduce()
        self._show()
        for moves in filter(None, self._record.hand_lengths):
            self._go(self._at + moves)
            self._show(moves)

    def step_through(self) -> bool:
        """Show the match move by move, as the person asks. Return False if they leave."""
        self._introduce()
        self._screen.say("Press Enter for each move, or type back, hand N, seat N, all, help or quit.")
        self._show()
        while True:
            entry = self._screen.ask(f"Move {self._at} of {self._length}> ").lower()
            word, _, rest = entry.partition(" ")
            forwards = entry in ("", "n", "next")
            if entry in ("q", "quit", "exit"):
                return False
            if entry == "skip" or (forwards and self._at == self._length):
                return True
            if entry in ("help", "?"):
                self._screen.say(*_HELP)
                continue
            try:
                self._go(self._at + 1 if forwards else self._run_command(word, from_text(rest)))
            except InputError as error:
                self._screen.say(f"{error}.", style="yellow")
            else:
                self._show()

    def _run_command(self, word: str, number: object) -> int:
        """Carry out a typed command, and return the move to go to."""
        if word == "move":
            return whole_number("The move", number, 0, self._length)
        if word == "hand":
            return self._deals[whole_number("The hand", number, 1, len(self._deals)) - 1]
        if word == "seat":
            self.seat = whole_number("The seat", number, 0, len(self._names) - 1)
            return self._at
        back = max(0, self._at - 1)
        places = {"b": back, "back": back, "start": 0, "end": self._length, "all": self._at}
        if word not in places or number != "":
            raise InputError(f"{quoted(f'{word} {number}'.strip())} is not a command: type help for the list")
        if word == "all":
            self.seat = None
        return places[word]

    def _rewind(self) -> None:
        self._positions = enumerate(self._record.replay(copy=False))
        self._at, self._game = next(self._positions)

    def _go(self, move: int) -> None:
        if move < self._at:
            self._rewind()
        while self._at < move:
            self._at, self._game = next(self._positions)

    def _introduce(self) -> None:
        self._screen.say(f"Match {self._number}: {', '.join(self._names)}", style="bold")
        self._screen.say(narration.rules_line(self._record.rules))

    def _show(self, moves: int = 1) -> None:
        game, screen, names = self._game, self._screen, self._names
        screen.say()
        dealt = self._at in self._deals
        ended = game.last_hand() if dealt or game.done else None
        if self._at:
            screen.say(*narration.turn_lines((ended or game).history[-moves:], names, self.seat))
        if ended:
            screen.say("", *narration.score_sheet(ended, names), "")
        if dealt:
            screen.say(narration.deal_line(game, names))
        if not game.done:
            screen.table(game if self.seat is None else game.view(self.seat), names)
        if self._at == self._length and not game.winners:
            screen.say("The record ends here, with the match unfinished.")
