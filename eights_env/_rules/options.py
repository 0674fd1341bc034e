"""How an option of the rules is described, and the kinds of value that one can take."""

import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np

from eights_env._support import InputError, from_text, one_of, quoted, whole_number
from eights_env.cards import NUM_CARDS, RANK_NAMES, RANKS, SUITS, action_text, parse_card

FEWEST_RANKS = 3
LARGEST_PENALTY = 10  # of one card

_RANK_SPELLINGS = {name.upper(): rank for rank, name in RANK_NAMES.items()} | {"10": "T"}


class Values(NamedTuple):
    """What an option can be, and its code: the whole numbers that the engine and the observation hold."""

    parse: Callable[[str, Any], Any]  # from the option's name and a value, its one canonical form
    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]
    high: int  # of a code
    allowed: str = ""  # for `eights rules`
    digits: int = 1  # above 1, the code is observed as so many octal digits
    shape: tuple[int, ...] = ()  # of a code
    choices: tuple[str, ...] = ()


class Option(NamedTuple):
    """The declaration of one field of `Rules`."""

    default: Any
    values: Values
    help: str
    since: int  # the first version of the observation that holds it


def option(default: Any, values: Values, help: str, *, since: int) -> Any:
    """Declare a field of `Rules`. Its default must give the game as it was without it."""
    return dataclasses.field(default=default, metadata={Option: Option(default, values, help, since)})


def number(low: int, high: int, digits: int = 1, or_none: bool = False) -> Values:
    """Describe a whole number from `low` to `high`. None, where it is allowed, has the code 0."""

    def parse(name: str, value: Any) -> int | None:
        if value is None and or_none:
            return None
        return whole_number(name, value, low, high, also=", or none" * or_none)

    decode = (lambda code: code or None) if or_none else int
    return Values(parse, lambda value: value or 0, decode, high, f"{low:,}-{high:,}", digits)


def choice(*names: str) -> Values:
    """Describe a choice among names. The code of each is its position."""
    parse = partial(one_of, choices=names)
    return Values(parse, names.index, names.__getitem__, len(names) - 1, ", ".join(names), choices=names)


class Penalties(dict[str, int]):
    """A frozen mapping from a rank or a card, as text, to the cards that the next player draws."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)

    def __str__(self) -> str:
        """Return the form that users type, such as `QS:5,2:2`."""
        return ",".join(f"{named}:{cards}" for named, cards in self.items()) or "none"

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("rules are frozen: use rules.replace(penalty_cards=...)")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def by_card(self) -> list[int]:
        """Return the penalty of each of the 52 card ids. A card's entry goes before its rank's."""
        return [self.get(rank + suit) or self.get(rank, 0) for rank in RANKS for suit in SUITS]

    @classmethod
    def from_cards(cls, drawn: Sequence[int], suits: int = len(SUITS)) -> Self:
        """Invert `by_card`, in the fewest entries: a rank whose suits all have a penalty gets their commonest."""
        entries = {}
        for index, rank in enumerate(RANKS):
            row = list(drawn[4 * index : 4 * index + suits])
            usual = max(row, key=row.count) if all(row) else 0
            if usual:
                entries[rank] = usual
            entries |= {rank + suit: cards for suit, cards in zip(SUITS, row, strict=False) if cards != usual}
        return cls(entries)


def _rank_in(value: object) -> str | None:
    spelt = str(value).strip().upper()
    rank = _RANK_SPELLINGS.get(spelt, spelt)
    return rank if rank in RANK_NAMES else None


def _parse_rank(name: str, value: Any, or_none: bool = False) -> str | None:
    rank = _rank_in(value)
    if rank is None and not (value is None and or_none):
        raise InputError(
            f"{name} must be one of {' '.join(RANKS)}{', or none' * or_none}, not {quoted(value)}"
        )
    return rank


def _parse_ranks(name: str, value: Any) -> str:
    """Parse ranks given as `789TJQKA`, `7 8 9 10`, a list, or the number that `5678` is read as."""
    listed = isinstance(value, list | tuple | set | frozenset)
    typed = value if listed else re.findall(r"10|[^\s,]", value if isinstance(value, str) else quoted(value))
    ranks = [_rank_in(each) for each in typed]
    if None in ranks or len(set(ranks)) < max(len(ranks), FEWEST_RANKS):
        raise InputError(
            f"{name} must be {FEWEST_RANKS} or more of {RANKS}, each once, as in 789TJQKA, not {quoted(value)}"
        )
    return "".join(rank for rank in RANKS if rank in ranks)


def _parse_penalties(name: str, value: Any) -> Penalties:
    """Parse penalties given as a mapping, or as text such as `QS:5,2:2`."""
    form = f"{name} must give a number to each rank or card, as in QS:5,2:2, or be none"
    if isinstance(value, str) and from_text(value) is not None:
        tight = ":".join(side.strip() for side in value.split(":"))
        words = re.findall(r"[^\s,][^,:]*+[^\s,]*+", tight)  # a card's name may hold spaces
        pairs: list[Any] = [word.split(":") for word in words]
    elif isinstance(value, Mapping):
        pairs = list(value.items())
    else:
        pairs = [] if from_text(value) is None else [()]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"{form}, not {quoted(value)}")
    entries: dict[str, int] = {}
    for typed, cards in pairs:
        try:
            named = _rank_in(typed) or action_text(parse_card(typed))
        except InputError:
            raise InputError(f"{form}, but {quoted(typed)} is no rank or card") from None
        if named in entries:
            raise InputError(f"{name} must name each rank or card once, but names {named} twice")
        entries[named] = whole_number(f"{name} for {named}", from_text(cards), 1, LARGEST_PENALTY)
    return Penalties(entries)


def _parse_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {quoted(value)}")
    return bool(value)


FLAG = Values(_parse_flag, int, bool, 1)
RANK = Values(_parse_rank, (None, *RANKS).index, (None, *RANKS).__getitem__, len(RANKS))
ACTION_RANK = RANK._replace(parse=partial(_parse_rank, or_none=True))
SET_OF_RANKS = Values(
    _parse_ranks,
    lambda ranks: [int(rank in ranks) for rank in RANKS],
    lambda flags: "".join(rank for rank, flag in zip(RANKS, flags, strict=True) if flag),
    1,
    f"{FEWEST_RANKS} or more",
    shape=(len(RANKS),),
)
PENALTIES = Values(
    _parse_penalties,
    Penalties.by_card,
    Penalties.from_cards,
    LARGEST_PENALTY,
    f"as in QS:5,2:2; 1-{LARGEST_PENALTY} each",
    shape=(NUM_CARDS,),
)
