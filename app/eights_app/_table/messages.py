"""What a page may send. No move names a seat: the connection's token decides that."""

import re
import unicodedata
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from eights_app._table.limits import FULL_SKILL, MAX_NAME, MAX_PIN, MIN_PIN
from eights_app._table.refusals import Refusal
from eights_env._support import InputError, quoted
from eights_env.cards import NUM_ACTIONS

Json = dict[str, Any]
_Parsed = TypeVar("_Parsed")

_JOINERS = "\u200c\u200d"  # some scripts and emoji need them


def _checked_name(text: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not 1 <= len(name.strip(_JOINERS + " ")) <= len(name) <= MAX_NAME:
        raise InputError(f"A name needs 1 to {MAX_NAME} characters.")
    if any(unicodedata.category(char) in ("Cc", "Cf", "Cs") and char not in _JOINERS for char in name):
        raise InputError("A name cannot hold control characters.")
    return name


def folded(name: str) -> str:
    """The same for names that differ only in case, width or spacing."""
    return " ".join(re.sub(f"[{_JOINERS}]", "", unicodedata.normalize("NFKC", name)).casefold().split())


def _checked_pin(text: str) -> str:
    pin = unicodedata.normalize("NFKC", text)  # keyboards differ in how they send an accent
    if not MIN_PIN <= len(pin) <= MAX_PIN:
        raise InputError(f"A PIN or password needs {MIN_PIN} to {MAX_PIN} characters.")
    return pin


def _plain_code(text: str) -> str:
    return "".join(filter(str.isalnum, text)).upper()


Name = Annotated[str, AfterValidator(_checked_name)]
Pin = Annotated[str, AfterValidator(_checked_pin)]
Code = Annotated[str, AfterValidator(_plain_code)]
Skill = Annotated[int, Field(ge=0, le=FULL_SKILL)]
RowId = Annotated[int, Field(ge=0, lt=2**63)]  # what SQLite can hold


class _Message(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


# Over the socket


class Create(_Message):
    type: Literal["create"]
    name: Name
    key: str | None = None  # of a player who is signed in
    others: list[str | None]  # for each other seat, a listed agent's name, or None to keep it for a friend
    skills: list[Skill] | None = None  # for each of those
    preset: str | None = None  # by default, the command's rules
    race: bool
    draw_limit: int | None
    action_cards: bool

    @property
    def seated(self) -> list[tuple[str | None, int]]:
        """Each of the `others`, with its skill."""
        skills = [FULL_SKILL] * len(self.others) if self.skills is None else self.skills
        if len(skills) != len(self.others):
            raise Refusal("Give a skill for each of the other seats.")
        return list(zip(self.others, skills, strict=True))


class Join(_Message):
    type: Literal["join"]
    code: Code
    name: Name
    key: str | None = None


class Resume(_Message):
    type: Literal["resume"]
    code: Code
    token: str  # a guest's token, or a player's key


class Free(_Message):
    type: Literal["free"]
    name: str  # not a number, since somebody else may have sat down there meanwhile


class Move(_Message):
    type: Literal["move"]
    turn: int  # that of the state answered, so that a repeated or late message does nothing
    action: Annotated[int, Field(ge=0, lt=NUM_ACTIONS)]


class Next(_Message):
    type: Literal["next"]
    turn: int


class Advise(_Message):
    type: Literal["advice"]
    turn: int
    expert: bool = False


class Request(_Message):
    type: Literal["start", "back", "leave", "record", "review", "ping"]


Message = Create | Join | Resume | Free | Move | Next | Advise | Request
_MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])


# Over HTTP


class Invitation(_Message):
    code: Code


class HeldSeat(_Message):
    code: Code
    token: str


class SeatsQuery(_Message):
    key: str | None = None
    seats: list[HeldSeat] = []


class Credentials(_Message):
    name: Name
    pin: Pin
    seats: list[HeldSeat] = []  # those taken as a guest under this name become the player's


class SignedIn(_Message):
    key: str


class NewPin(SignedIn):
    pin: Pin
    new_pin: Pin


class FinishedMatch(SignedIn):
    id: RowId


def parse(text: str) -> Message:
    return parse_as(_MESSAGE, text)


def parse_as(kind: TypeAdapter[_Parsed], text: str | bytes) -> _Parsed:
    try:
        return kind.validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "value_error":
            raise Refusal(str(first["ctx"]["error"])) from None
        where = f" at {quoted(first['loc'][-1])}" if first["loc"] else ""
        raise Refusal(f"That message was not understood ({first['type']}{where}).") from None
