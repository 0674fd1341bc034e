"""`eights review`"""

import sys
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from eights_app._flags import AllowPickle, PlayersFlag, RulesFlag, SetFlag, chosen_rules


def review(
    subject: Annotated[
        str, typer.Argument(metavar="AGENT|RECORD", help="An agent, as for `eights arena`, or a record file.")
    ],
    against: Annotated[
        str | None, typer.Option(metavar="AGENT", help="Whom an agent plays. [default: normal]")
    ] = None,
    player: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whom to review in a record. [default: its first match's seat 0]"),
    ] = None,
    seat: Annotated[int | None, typer.Option(metavar="N", help="Or this seat of the record, from 0.")] = None,
    games: Annotated[
        int | None, typer.Option(metavar="N", help="Matches to play or read. [default: about 25,000 moves]")
    ] = None,
    effort: Annotated[
        float,
        typer.Option(
            metavar="X", help="Scales the work: 4 takes four times as long, to halve the intervals."
        ),
    ] = 1,
    seed: Annotated[
        int | None, typer.Option(metavar="S", help="Repeats a review. By default a random one is reported.")
    ] = None,
    rules: RulesFlag = None,
    players: PlayersFlag = None,
    settings: SetFlag = None,
    allow_pickle: AllowPickle = False,
    json: Annotated[
        Path | None,
        typer.Option("--json", metavar="FILE", help="Write the whole result; - is standard output."),
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML page.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace those files.")] = False,
) -> None:
    """Say why a player loses: its costly habits, and its worst moves.

    Outside bots run with all your rights: this is no sandbox.
    """
    import eights_agents
    from eights_app._arena_outputs import STANDARD_OUTPUT
    from eights_app._reserving import reserved
    from eights_app._terminal.columns import make_console
    from eights_app._terminal.replay import GoodMatches
    from eights_app._terminal.screen import LETTERS
    from eights_env._support import InputError, noting_failure, write_file

    forms = (json, eights_agents.Review.to_json), (report, eights_agents.Review.to_html)
    outputs = [(path, form) for path, form in forms if path is not None]
    places = [Path("-") if path in STANDARD_OUTPUT else path.resolve() for path, _ in outputs]
    if len({*places, Path(subject).resolve()}) <= len(places):
        raise InputError("--json, --report and what is reviewed must be different files")

    with ExitStack() as held:
        if _is_record(subject):
            if against or rules or players is not None or settings:
                raise InputError(
                    "a record has its own rules and players: leave out --against, --rules, --players and --set"
                )
            if player is not None and seat is not None:
                raise InputError("give --player or --seat, not both")
            matches = held.enter_context(GoodMatches(Path(subject)))
            run = partial(eights_agents.review_record, matches, seat if player is None else player)
        else:
            if player is not None or seat is not None:
                raise InputError(f"--player and --seat are for a record, and {subject} is none")
            chosen = chosen_rules(rules, players, settings)
            against = against or "normal"
            run = partial(eights_agents.review, subject, chosen, against=against, allow_pickle=allow_pickle)
        for path, _ in outputs:
            held.enter_context(reserved(path, overwrite))
        with make_console(stderr=True).status("Reviewing"):
            found = run(games=games, effort=effort, seed=seed)

        failures: list[str] = []
        for path, form in outputs:
            if path in STANDARD_OUTPUT:
                sys.stdout.buffer.write(form(found).encode())
            else:
                with noting_failure(path, failures):
                    write_file(path, form(found), overwrite)
        stream = sys.stderr if Path("-") in places else sys.stdout
        # Not wrapped, so that each command can be copied whole.
        print(
            str(found) if stream.encoding.lower().startswith("utf") else str(found).translate(LETTERS),
            file=stream,
        )
        if failures:
            raise InputError("; ".join(failures))


def _is_record(subject: str) -> bool:
    """By its name, or else by its first words, in any encoding."""
    path = Path(subject)
    if path.suffix.lower() in (".jsonl", ".json") and not subject.lower().startswith("cmd:"):
        return True
    with suppress(OSError, ValueError):
        if path.suffix.lower() != ".py" and path.is_file():
            with path.open("rb") as file:
                return b'"eights-record"' in file.read(256).replace(b"\0", b"")
    return False


COMMANDS = [review]
