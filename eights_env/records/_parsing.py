"""Parsing a line of a record file."""

import json
from functools import lru_cache
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from eights_env._engine.state import ENDINGS
from eights_env._events import HandResult
from eights_env._rules import MAX_PLAYERS, Rules
from eights_env._support import (
    InputError,
    check_version,
    json_number,
    one_of,
    quoted,
    small_number,
    unique_keys,
)
from eights_env.cards import NUM_CARDS, parse_action, parse_card, parse_cards
from eights_env.records._record import FORMAT, Record, checked_names
from eights_env.records._replay import FORFEIT, Hand, Move, check_claim, final_position

_NEWEST_VERSION = 2  # which may stop between hands

# Replaying checks each of these, so 23.000 cannot be misread.
Number = Annotated[int, Field(ge=0, le=2**31), BeforeValidator(small_number)]
Numbers = Annotated[list[Number], Field(max_length=MAX_PLAYERS)]
Text = Annotated[str, Field(max_length=10 * NUM_CARDS)]


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class _StoredResult(_Strict):
    ending: Text
    winners: Numbers
    points: Numbers
    gains: Numbers


class _StoredHand(_Strict):
    dealer: Number
    cards: Annotated[list[Text], Field(max_length=MAX_PLAYERS)]
    starter: Text
    moves: Annotated[list[Text], Field(fail_fast=True)]
    result: _StoredResult | None = None


class _StoredMatch(_Strict):
    version: Number
    players: Annotated[list[str], Field(max_length=MAX_PLAYERS)]
    scores: Numbers
    winners: Numbers
    rules: dict[str, Any]
    hands: Annotated[list[_StoredHand], Field(min_length=1, fail_fast=True)]


def parse_record(line: str) -> Record:
    """Return a line's match, once replaying its moves has confirmed every result in it."""
    match = _validated(_decoded(line))
    rules = Rules(**match.rules)
    names = checked_names(match.players, rules.players)
    hands = tuple(_hand(hand, number) for number, hand in enumerate(match.hands, 1))
    game = final_position(rules, hands)
    if match.version == 1 and game.done and not game.winners:
        raise InputError(f"hand {len(hands) + 1} is missing: the match is not over, so its deal must follow")
    check_claim("scores", tuple(match.scores), game.scores)
    check_claim("winners", tuple(sorted(match.winners)), game.winners)
    return Record(rules, names, game.scores, game.winners, hands)


def _integer(digits: str) -> int:
    if len(digits) > 20:
        raise InputError(f"a number has {len(digits):,} digits")
    return int(digits)


def _decoded(line: str) -> dict[str, Any]:
    """Return the fields of a match, once its format and version are known to be ours."""
    try:
        fields = json.loads(line, object_pairs_hook=unique_keys, parse_int=_integer, parse_float=json_number)
    except RecursionError:
        raise InputError("not a match: its brackets are nested too deeply") from None
    except json.JSONDecodeError as error:
        if not line.lstrip().startswith("{") or line.strip() == "{":
            raise InputError("not a match: each line of a record file is one JSON object") from None
        if error.pos >= len(line.rstrip()) or error.msg.startswith("Unterminated"):
            raise InputError("the match is cut short, or is not all on one line") from None
        raise InputError(f"not valid JSON at column {error.colno}: {error.msg.removesuffix(' at')}") from None
    if not isinstance(fields, dict) or str(fields.pop("format", "")).strip().lower() != FORMAT:
        raise InputError(f'not a match: a JSON object with "format": "{FORMAT}" was expected')
    check_version(fields.get("version", 1), _NEWEST_VERSION)  # first, since a later one may have other fields
    return fields


def _validated(fields: dict[str, Any]) -> _StoredMatch:
    try:
        return _StoredMatch.model_validate(fields)
    except ValidationError as error:
        fault = error.errors(include_url=False)[0]
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
    place = quoted(path.removeprefix("."))
    causes = {
        "missing": "is missing",
        "extra_forbidden": "is unknown",
        "model_type": f"must be an object, not {quoted(fault['input'])}",
    }
    cause = causes.get(fault["type"], f"is {quoted(fault['input'])}: {fault['msg'].lower()}")
    raise InputError(f"the field {place} {cause}")


def _hand(hand: _StoredHand, number: int) -> Hand:
    moves, where = list[Move](), ""
    try:
        for index, text in enumerate(hand.moves, 1):
            where = f", move {index}"
            moves.append(_move(text))
        result, where = None, ""
        if written := hand.result:
            ending = one_of("ending", written.ending, [name for name in ENDINGS if name])
            winners = tuple(sorted(written.winners))
            result = HandResult(ending, winners, tuple(written.points), tuple(written.gains), len(moves))
        cards = tuple(tuple(sorted(parse_cards(text))) for text in hand.cards)
        return Hand(hand.dealer, cards, parse_card(hand.starter), tuple(moves), result)
    except InputError as error:
        raise InputError(f"hand {number}{where}: {error}") from None


@lru_cache(maxsize=4096)
def _move(text: str) -> Move:
    words = text.split(maxsplit=2)
    if len(words) < 2 or words[0] not in tuple("0123456789"):
        raise InputError(
            f"{quoted(text)} is not a move: write the seat, the action and any cards drawn, as in '1 draw 9H'"
        )
    action = FORFEIT if words[1].lower() == "forfeit" else parse_action(words[1])
    return Move(int(words[0]), action, tuple(sorted(parse_cards("".join(words[2:])))))
