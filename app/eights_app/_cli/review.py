"""`eights review`"""

import os
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from eights_app._flags import AllowPickle, JsonFlag, OverwriteFlag, ReportFlag, RuleFlags, flag


def review(
    subject: Annotated[
        str, typer.Argument(metavar="AGENT|RECORD", help="An agent, as for `eights arena`, or a record file.")
    ],
    against: Annotated[
        str | None, flag("--against", "AGENT", "Whom an agent plays. [default: normal]")
    ] = None,
    player: Annotated[
        str | None,
        flag("--player", "NAME", "Whom to review in a record. [default: its first match's seat 0]"),
    ] = None,
    seat: Annotated[int | None, flag("--seat", "N", "Or this seat of the record, from 0.")] = None,
    games: Annotated[
        int | None, flag("--games", "N", "Matches to play or read. [default: about 25,000 moves]")
    ] = None,
    effort: Annotated[
        float, flag("--effort", "X", "Scales the work: 4 takes four times as long, to halve the intervals.")
    ] = 1,
    seed: Annotated[
        int | None, flag("--seed", "S", "Repeats a review. By default a random one is reported.")
    ] = None,
    *,
    rule_flags: RuleFlags,
    allow_pickle: AllowPickle = False,
    json: JsonFlag = None,
    report: ReportFlag = None,
    out: Annotated[Path | None, flag("--out", "DIR", "Keep an agent's matches here, to resume.")] = None,
    overwrite: OverwriteFlag = False,
) -> None:
    """Say why a player loses: its costly habits, and its worst moves.

    Outside bots run with all your rights: this is no sandbox.

    Example: eights review easy
    """
    import eights_agents
    from eights_agents import Review
    from eights_app._documents import Documents
    from eights_app._terminal.columns import make_console
    from eights_app._terminal.replay import GoodMatches
    from eights_env._support import InputError

    files = Documents((json, Review.to_json), (report, Review.to_html), overwrite=overwrite)
    if any(path and os.path.realpath(path) == os.path.realpath(subject) for path in (json, report)):
        raise InputError("--json, --report and what is reviewed must be different files")

    with ExitStack() as held:
        if _is_record(subject):
            if against or rule_flags.given or out:
                raise InputError(
                    "a record has its own rules and players: leave out --against, --rules, --players, --set and --out"
                )
            if player is not None and seat is not None:
                raise InputError("give --player or --seat, not both")
            matches = held.enter_context(GoodMatches(Path(subject)))
            run = partial(eights_agents.review_record, matches, seat if player is None else player)
        else:
            if player is not None or seat is not None:
                raise InputError(f"--player and --seat are for a record, and {subject} is none")
            chosen, against = rule_flags.chosen(), against or "normal"
            run = partial(eights_agents.review, subject, chosen, against=against, allow_pickle=allow_pickle)
            run = partial(run, out=out, overwrite=overwrite)
        held.enter_context(files.reserved())
        with make_console(stderr=True).status("Reviewing"):
            found = run(games=games, effort=effort, seed=seed)
        files.deliver(found, str(found))


def _is_record(subject: str) -> bool:
    """Return whether the subject is a record file, going by its name or else by its first bytes."""
    path = Path(subject)
    if path.suffix.lower() in (".jsonl", ".json") and not subject.lower().startswith("cmd:"):
        return True
    with suppress(OSError, ValueError):
        if path.suffix.lower() != ".py" and path.is_file():
            with path.open("rb") as file:
                return b'"eights-record"' in file.read(256).replace(b"\0", b"")
    return False
