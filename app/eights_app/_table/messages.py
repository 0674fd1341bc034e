"""What a page may send. No message names a seat: the connection's token decides that."""

import unicodedata
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from eights_app._table.limits import MAX_NAME
from eights_env._support import InputError, quoted

Json = dict[str, Any]

_JOINERS = "\u200c\u200d"  # some scripts and emoji need them


def _checked_name(text: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not 1 <= len(name.strip(_JOINERS + " ")) <= len(name) <= MAX_NAME:
        raise InputError(f"A name needs 1 to {MAX_NAME} characters.")
    if any(unicodedata.category(char) in ("Cc", "Cf", "Cs") and char not in _JOINERS for char in name):
        raise InputError("A name cannot hold control characters.")
    return name


def _plain_code(text: str) -> str:
    return "".join(filter(str.isalnum, text)).upper()


Name = Annotated[str, AfterValidator(_checked_name)]
Code = Annotated[str, AfterValidator(_plain_code)]


class _Message(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Create(_Message):
    type: Literal["create"]
    name: Name
    others: list[str | None]  # for each other seat, a listed agent's name, or None to keep it for a friend
    race: bool
    draw_limit: int | None
    action_cards: bool


class Join(_Message):
    type: Literal["join"]
    code: Code
    name: Name


class Resume(_Message):
    type: Literal["resume"]
    code: Code
    token: str


class Move(_Message):
    type: Literal["move"]
    turn: int  # that of the state answered, so that a repeated or late message does nothing
    action: int


class AboutTurn(_Message):
    type: Literal["next", "advice"]
    turn: int


class Request(_Message):
    type: Literal["start", "back", "leave", "record"]


Message = Create | Join | Resume | Move | AboutTurn | Request
_MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])


class Refusal(InputError):
    """A request that changes nothing. Its text is meant for the person who made it."""


def parse(text: str) -> Message:
    try:
        return _MESSAGE.validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "value_error":
            raise Refusal(str(first["ctx"]["error"])) from None
        where = f" at {quoted(first['loc'][-1])}" if first["loc"] else ""
        raise Refusal(f"That message was not understood ({first['type']}{where}).") from None
