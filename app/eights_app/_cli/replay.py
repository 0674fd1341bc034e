"""The command `eights replay`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from eights_app._flags import flag


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A record file.")],
    seat: Annotated[
        int | None, flag("--seat", "N", "Show only what this seat (from 0) saw. [default: all cards]")
    ] = None,
    match: Annotated[int | None, flag("--match", "N", "Only the file's Nth match, from 1.")] = None,
    print_all: Annotated[
        bool, flag("--print", None, "Print every move without stopping, as is done outside a terminal.")
    ] = False,
) -> None:
    """Step through recorded matches. Damaged lines are skipped and reported, with exit status 2.

    `eights play --save` and `eights arena --record` write them.

    Example: eights replay match.jsonl
    """
    from eights_app._terminal.replay import GoodMatches, Viewer
    from eights_app._terminal.screen import Screen
    from eights_env._support import InputError

    if match is not None and match < 1:
        raise InputError(f"--match counts from 1, so it cannot be {match}")
    screen, number = Screen(), 0
    with GoodMatches(file) as matches, contextlib.suppress(EOFError):
        for number, record in enumerate(matches, 1):
            if match not in (None, number):
                continue
            shown = Viewer(screen, record, number, seat)
            if print_all or not screen.interactive:
                shown.print_all()
            elif not shown.step_through():
                return
            if match:
                return
            seat = shown.seat
        if match or not number:
            missing = f", so there is no match {match}" if match else ""
            raise InputError(f"{file} holds {number:,} match{'es' * (number != 1)}{missing}")
