"""`eights hint`"""

import re
from typing import Annotated

import typer

from eights_app._cli._examples import missing_part
from eights_app._flags import AllowPickle, RuleFlags, flag

MAX_DETERMINIZATIONS = 1_000_000


def hint(
    position: Annotated[
        str | None,
        typer.Argument(
            metavar="POSITION",
            help="A position as text, such as `eights review` prints. Or give --hand, --top and --others.",
        ),
    ] = None,
    hand: Annotated[str | None, flag("--hand", "CARDS", 'Your cards, as in "9H 8S 4C".')] = None,
    top: Annotated[str | None, flag("--top", "CARD", "The top card of the pile.")] = None,
    others: Annotated[
        str | None,
        flag("--others", "COUNTS", 'How many cards each opponent holds, from your left: 3, or "3 5".'),
    ] = None,
    suit: Annotated[str | None, flag("--suit", "SUIT", "The suit in force, on a wild card.")] = None,
    discards: Annotated[str, flag("--discards", "CARDS", "The cards under the top card.")] = "",
    penalty: Annotated[int, flag("--penalty", "N", "Cards that you must draw or pass on.")] = 0,
    drawn: Annotated[int, flag("--drawn", "N", "Cards that you have drawn this turn.")] = 0,
    naming: Annotated[
        bool, flag("--naming", None, "You have played a wild card and must name a suit.")
    ] = False,
    reverse: Annotated[bool, flag("--reversed", None, "Play is going to your right.")] = False,
    scores: Annotated[str | None, flag("--scores", "NUMBERS", "The match's scores, yours first.")] = None,
    agent: Annotated[str | None, flag("--agent", "AGENT", "The bot to ask. [default: hard]")] = None,
    against: Annotated[
        str | None, flag("--against", "AGENT", "Who plays the other seats. [default: the same bot]")
    ] = None,
    worlds: Annotated[
        int | None, flag("--worlds", "N", "Deals to play out. [default: 2000, or what fits in 5 seconds]")
    ] = None,
    seed: Annotated[int, flag("--seed", "S", "Decides those deals and the bots' choices.")] = 0,
    *,
    rule_flags: RuleFlags,
    allow_pickle: AllowPickle = False,
) -> None:
    """Show a bot's moves in a position, and its chance of winning.

    Example: eights hint --hand "9H 8S 4C" --top 9C --others 3
    """
    from eights_agents._loading import parse_spec
    from eights_app._terminal.advice import advice_lines
    from eights_app._terminal.screen import Screen
    from eights_env import View
    from eights_env._support import InputError, seed_or_random, whole_number
    from eights_env.cards import SUIT_NAMES, parse_suit

    if worlds is not None:
        whole_number("--worlds", worlds, 1, MAX_DETERMINIZATIONS)
    if position is not None:
        if any((hand, top, others, suit, discards, penalty, drawn, naming, reverse, scores)):
            raise InputError("give the position as text or by flags such as --hand, not both")
        view = View.from_text(position, rule_flags.if_chosen())
    elif hand is None or top is None or others is None:
        missing = "--hand" if hand is None else "--top" if top is None else "--others"
        raise missing_part(missing, hint)
    else:
        counts = _typed_numbers("--others", others)
        chosen = rule_flags.seating(len(counts))
        if len(counts) not in (1, chosen.players - 1):
            raise InputError(
                f"--others gives {len(counts)} opponents, but the table is for {chosen.players} players"
            )
        parts = {
            "hand": _typed_cards("--hand", hand),
            "others": " ".join(counts * ((chosen.players - 1) // len(counts))),
            "top": _typed_cards("--top", top),
            "suit": suit is not None and SUIT_NAMES[parse_suit(suit)],
            "discards": _typed_cards("--discards", discards),
            "penalty": penalty,
            "drawn": drawn,
            "naming": naming and "yes",
            "direction": reverse and "right",
            "scores": scores is not None and " ".join(_typed_numbers("--scores", scores)),
        }
        view = View.from_text("; ".join(f"{name}: {value}" for name, value in parts.items() if value), chosen)
    if not view.legal_actions:
        raise InputError("the match is over" if view.done else f"it is not the turn of seat {view.seat}")
    screen = Screen()
    agent = "hard" if agent is None else agent
    seats = range(view.rules.players)
    specs = [parse_spec(agent if seat == view.seat else against or agent, allow_pickle) for seat in seats]
    for line in advice_lines(view, specs, seed_or_random(seed), worlds):
        screen.say(line)


def _typed_cards(flag: str, text: str) -> str:
    """Return a flag's cards, in a form that cannot be taken for another part of a position."""
    from eights_env._support import InputError
    from eights_env.cards import cards_text, parse_cards

    try:
        return cards_text(parse_cards(text)) or "none"
    except InputError as error:
        raise InputError(f"{flag}: {error}") from None


def _typed_numbers(flag: str, text: str) -> list[str]:
    from eights_env._support import InputError, listed_numbers, quoted, refuse_ambiguous

    numbers = listed_numbers(flag, text)
    for number in numbers:
        refuse_ambiguous(flag, number)
    if not numbers or not all(re.fullmatch("[0-9]{1,9}", number) for number in numbers):
        raise InputError(f'{flag} takes whole numbers, as in 3 or "3 5 2", not {quoted(text)}')
    return numbers
