"""The messages that a page may send. No move names a seat: the connection's token decides that."""

import re
import secrets
import unicodedata
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from eights_app._table.limits import FULL_SKILL, MAX_NAME, MAX_PIN, MIN_PIN
from eights_app._table.refusals import Refusal
from eights_env._support import InputError, quoted
from eights_env.cards import NUM_ACTIONS

Json = dict[str, Any]

_JOINERS = "\u200c\u200d"  # some scripts and emoji need them


def _checked_name(text: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not 1 <= len(name.strip(_JOINERS + " ")) <= len(name) <= MAX_NAME:
        raise InputError(f"A name needs 1 to {MAX_NAME} characters.")
    if any(unicodedata.category(char) in ("Cc", "Cf", "Cs") and char not in _JOINERS for char in name):
        raise InputError("A name cannot hold control characters.")
    return name


def folded(name: str) -> str:
    """Return a form that is the same for names that differ only in case, width or spacing."""
    return " ".join(re.sub(f"[{_JOINERS}]", "", unicodedata.normalize("NFKC", name)).casefold().split())


def _checked_pin(text: str) -> str:
    pin = unicodedata.normalize("NFKC", text)  # keyboards differ in how they send an accent
    if not MIN_PIN <= len(pin) <= MAX_PIN:
        raise InputError(f"A PIN or password needs {MIN_PIN} to {MAX_PIN} characters.")
    return pin


Name = Annotated[str, AfterValidator(_checked_name)]
Pin = Annotated[str, AfterValidator(_checked_pin)]
Code = Annotated[str, AfterValidator(lambda text: "".join(filter(str.isalnum, text)).upper())]
Skill = Annotated[int, Field(ge=0, le=FULL_SKILL)]
# A page makes its own secrets, so that it can repeat a request whose answer was lost.
Secret = Annotated[str, Field(min_length=32, max_length=64)]
Tab = Annotated[str, Field(max_length=64)]  # a random name that a browser tab gives itself
RowId = Annotated[int, Field(ge=0, lt=2**63)]  # what SQLite can hold


class _Message(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


# Over the socket


class _NewSeat(_Message):
    name: Name
    key: str | None = None  # of a player who is signed in
    # It names the request, and opens a guest's seat.
    token: Secret = Field(default_factory=secrets.token_urlsafe)
    tab: Tab = ""


class Create(_NewSeat):
    type: Literal["create"]
    others: list[str | None]  # for each other seat, a listed agent's name, or None to keep it for a friend
    skills: list[Skill] | None = None  # for each of those
    preset: str | None = None  # by default, the command's rules
    race: bool
    draw_limit: int | None
    action_cards: bool

    @property
    def seated(self) -> list[tuple[str | None, int]]:
        """The `others`, each paired with its skill."""
        skills = [FULL_SKILL] * len(self.others) if self.skills is None else self.skills
        if len(skills) != len(self.others):
            raise Refusal("Give a skill for each of the other seats.")
        return list(zip(self.others, skills, strict=True))


class Join(_NewSeat):
    type: Literal["join"]
    code: Code


class Resume(_Message):
    type: Literal["resume"]
    code: Code
    token: str  # a guest's token, or a player's key
    tab: Tab = ""
    automatic: bool = False  # nobody asked for it, so it takes no seat from another tab


class Free(_Message):
    type: Literal["free"]
    name: str  # not a number, since somebody else may have sat down there meanwhile


class Move(_Message):
    type: Literal["move"]
    turn: int  # that of the state answered, so that a repeated or late message does nothing
    action: Annotated[int, Field(ge=0, lt=NUM_ACTIONS)]


class Request(_Message):
    type: Literal["start", "next", "back", "advice", "record", "review", "ping"]
    turn: int = -1  # for the next deal or for advice, as for a move
    expert: bool = False  # whose advice


Message = Create | Join | Resume | Free | Move | Request
_MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])


# Over HTTP


class HeldSeat(_Message):
    code: Code
    token: str


class Leave(HeldSeat):
    tab: Tab = ""


HeldSeats = Annotated[list[HeldSeat], Field(max_length=100)]


class Credentials(_Message):
    name: Name
    pin: Pin
    key: Secret = Field(default_factory=secrets.token_urlsafe)  # the device's, from now on
    seats: HeldSeats = []  # those taken as a guest under this name become the player's


class SeatsQuery(_Message):
    key: str | None = None
    seats: HeldSeats = []


def parse(text: str) -> Message:
    try:
        return _MESSAGE.validate_json(text)
    except ValidationError as error:
        raise refusal_for(error.errors()[0]) from None


def refusal_for(error: Mapping[str, Any]) -> Refusal:
    """Put one of pydantic's errors in words. Only our own checks' messages are shown, since they quote no input."""
    if error["type"] == "value_error":
        return Refusal(str(error["ctx"]["error"]))
    where = f" at {quoted(error['loc'][-1])}" if error["loc"] else ""
    return Refusal(f"That message was not understood ({error['type']}{where}).")
