"""The parts of a position that hold what a seat remembers of the hand; `counting` says what each means."""

from collections import Counter
from typing import Any

from eights_env._engine.cardsets import cards_in, count, pile_of, plus, without
from eights_env._engine.columns import rows_of
from eights_env._engine.counting import FULL_RANK_ROOM, held_by_others, unseen_by
from eights_env._engine.state import Records
from eights_env._engine.vectorised import unpacked
from eights_env._rules import Rules
from eights_env._support import InputError, counted
from eights_env.cards import RANKS, SUITS, cards_text

MEMORY_PARTS = ("room", "bluffs", "reshuffles", "held", "fresh")
# By letter: the field, the place in it, its mask, and the most that it holds.
_BIT_FIELDS = {suit: ("suit_room", 8 * index, 0xFF, 0xFF) for index, suit in enumerate(SUITS)} | {
    rank: ("rank_room", 4 * index, 0xF, FULL_RANK_ROOM) for index, rank in enumerate(RANKS)
}


def memory_parts(rules: Rules, state: Records, viewer: int) -> dict[str, str]:
    """Return, by name, the text of the memory parts that differ from their defaults."""
    g, seats, sizes = state[0], range(rules.players), _sizes(rules, state)
    rooms = [
        " ".join(
            f"{letter}={room}"
            for letter, (field, shift, mask, most) in _BIT_FIELDS.items()
            if (room := int(g[field][seat]) >> shift & mask) < min(sizes[seat], most)
        )
        for seat in seats
    ]
    known = cards_in(*(cards[0] for cards in held_by_others(rows_of(state), unpacked(rules), viewer)))
    held = [
        cards_text(card for card in known if seat != viewer and int(g["may_hold"][seat]) >> card & 1)
        for seat in seats
    ]
    bluffs, fresh = (g[name][: rules.players].tolist() for name in ("bluffs", "fresh"))
    parts = {
        "room": any(rooms) and " / ".join(each or "none" for each in rooms),
        "bluffs": any(bluffs) and " ".join(map(str, bluffs)),
        "reshuffles": g["reshuffles"],
        "held": g["reshuffles"] and any(held) and " / ".join(each or "none" for each in held),
        "fresh": fresh != sizes and " ".join(map(str, fresh)),
    }
    return {name: str(value) for name, value in parts.items() if value}


def remember(rules: Rules, state: Records, parts: dict[str, Any]) -> None:
    """Write the memory parts into `state`. Its hidden cards need not agree with them, so it suits only a view."""
    g, sizes = state[0], _sizes(rules, state)
    for name in filter(parts.__contains__, MEMORY_PARTS):
        if not g["moves"]:
            raise InputError(f"with `moves: 0` the hand has only just been dealt, so leave out {name}")
        if name != "reshuffles" and len(parts[name]) != rules.players:
            raise InputError(f"{name} must have {rules.players} entries, one for each seat")
        if name in ("held", "fresh") and not parts.get("reshuffles"):
            raise InputError(f"{name} is known only after a reshuffle, so give `reshuffles: 1`")
    for name in ("bluffs", "fresh"):
        for seat, number in enumerate(parts.get(name, ())):
            g[name][seat] = number if name == "bluffs" else _within(sizes, seat, name, number)
    for seat, rooms in enumerate(parts.get("room", ())):
        for letter, room in rooms.items():
            field, shift, mask, most = _BIT_FIELDS[letter]
            bits = min(_within(sizes, seat, "room", room), most)
            g[field][seat] = int(g[field][seat]) & ~(mask << shift) | bits << shift
    if parts.get("reshuffles"):
        g["reshuffles"] = parts["reshuffles"]
        _remember_pool(rules, state, parts["seat"], parts.get("held", [()] * rules.players))


def _remember_pool(rules: Rules, state: Records, viewer: int, by_seat: list[tuple[int, ...]]) -> None:
    g, held = state[0], Counter[int]()
    if by_seat[viewer]:
        raise InputError(f"held is about the other hands, so its entry for seat {viewer} must be none")
    for cards in by_seat:
        held |= Counter(cards)
    unseen = [int(cards[0]) for cards in unseen_by(rows_of(state), unpacked(rules), viewer)]
    if visible := held - Counter(cards_in(*unseen)):
        raise InputError(f"held has {cards_text(visible)}, which cannot be in another hand")
    once, twice = pile_of(held.elements())
    pool = without(unseen[0], unseen[1], once, twice)
    if count(*pool) < count(g["stock"], g["stock2"]):
        raise InputError(f"held has {counted(held.total(), 'card')}, more than the other hands hold")
    # The text does not say which of its own cards the viewer drew since, so the others may not know either.
    g["took"][viewer] = took = g["hand"][viewer] if g["fresh"][viewer] else 0
    g["pool"], g["pool2"] = plus(*pool, took)
    for seat, cards in enumerate(by_seat):
        if seat != viewer:
            g["may_hold"][seat] &= ~once | pile_of(cards)[0]


def _sizes(rules: Rules, state: Records) -> list[int]:
    sizes: list[int] = count(state["hand"][0], state["hand2"][0])[: rules.players].tolist()
    return sizes


def _within(sizes: list[int], seat: int, name: str, number: int) -> int:
    if number > sizes[seat]:
        raise InputError(
            f"{name} cannot be {number} for seat {seat}, which holds {counted(sizes[seat], 'card')}"
        )
    return number
