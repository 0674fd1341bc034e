"""Building an engine state from a position's text."""

from collections import Counter
from typing import Any

import numpy as np

from eights_env._engine import counting, dealing, turn, vectorised
from eights_env._engine.cardsets import cards_in, has, pile_of
from eights_env._engine.columns import rows_of
from eights_env._engine.invariants import contradictions
from eights_env._engine.roles import pack_of
from eights_env._engine.state import STATE, Records
from eights_env._positions.memory import remember
from eights_env._positions.reading import Pile, read_parts, rules_of
from eights_env._rules import Rules, a_wild_card
from eights_env._support import InputError, seed_or_random, whole_number
from eights_env.cards import SUITS, action_text


def state_from_text(text: str, rules: Rules | str | None, seed: int | None) -> tuple[Rules, Records]:
    """Return a position's rules and state. `seed` deals the cards that the text only counts."""
    return _built(_completed(read_parts(text)), rules, seed_or_random(seed))


def viewed_state_from_text(text: str, rules: Rules | str | None) -> tuple[Rules, Records, int]:
    """Return the rules, a state, and the seat whose view the text gives."""
    parts = _completed(read_parts(text))
    # The cards that the seed places are all hidden from the viewer, so any seed gives the same view.
    rules, state = _built(parts, rules, 0)
    own, piles = parts["hands"][parts["seat"]], [*parts["hands"], parts["stock"], parts["discards"]]
    for name, pile in (("its own hand", own), ("the discards", parts["discards"])):
        if isinstance(pile, int) or (pile == "rest" and any(isinstance(each, int) for each in piles)):
            raise InputError(f"a seat has seen {name}, so a view must list those cards")
    remember(rules, state, parts)
    return rules, state, parts["seat"]


def seat_from_text(text: str) -> int:
    """Return the position's `seat`, or else the seat to move."""
    return int(_completed(read_parts(text))["seat"])


def _completed(parts: dict[str, Any]) -> dict[str, Any]:
    """Return the parts with their defaults: `hands` by absolute seat, a `seat`, a `stock` and `discards`."""
    seat = parts.setdefault("seat", parts.get("turn", 0))
    if "hands" not in parts and "hand" in parts and "others" in parts:
        leftwards = [parts["hand"], *parts["others"]]
        parts["hands"] = [leftwards[(each - seat) % len(leftwards)] for each in range(len(leftwards))]
    elif "hands" not in parts or "hand" in parts or "others" in parts:
        raise InputError("a position needs either `hands: 9H 8S / 3`, or both `hand: 9H 8S` and `others: 3`")
    if "top" not in parts:
        raise InputError("a position needs a top card, as in `top: 9C`")
    if "rest" not in (*parts["hands"], parts.get("stock"), parts.get("discards")):
        parts.setdefault("discards" if "stock" in parts else "stock", "rest")
    return {"stock": (), "discards": ()} | parts


def _dealt_piles(piles: list[Pile], top: int, rules: Rules, seed: int) -> list[tuple[int, ...]]:
    """Return every pile as cards. Cards that are not named are dealt at random to the counted piles and `rest`."""
    pack = Counter(cards_in(*pack_of(vectorised.unpacked(rules))))
    named = Counter([top, *(card for pile in piles if isinstance(pile, tuple) for card in pile)])
    for card, copies in named.items():
        if not pack[card]:
            suits = " ".join(SUITS[: rules.suits])
            raise InputError(
                f"{action_text(card)} is not in the pack, which has the ranks {rules.ranks} in the suits {suits}"
            )
        if copies > pack[card]:
            limit = "one deck has only one" if rules.decks == 1 else "two decks have only two"
            raise InputError(f"{action_text(card)} appears {copies} times, but {limit}")
    if piles.count("rest") > 1:
        raise InputError("only one pile can hold the rest of the cards")
    placed, pack_size = named.total() + sum(p for p in piles if isinstance(p, int)), pack.total()
    if placed > pack_size or (placed < pack_size and "rest" not in piles):
        raise InputError(f"the position has {placed} cards, but the pack has {pack_size}")
    unnamed = list((pack - named).elements())
    np.random.default_rng(seed).shuffle(unnamed)
    sizes = (pack_size - placed if pile == "rest" else pile for pile in piles)
    return [tuple(unnamed.pop() for _ in range(n)) if isinstance(n, int) else n for n in sizes]


def _built(parts: dict[str, Any], given: Rules | str | None, seed: int) -> tuple[Rules, Records]:
    rules = rules_of(parts, given, len(parts["hands"]))
    for name in ("turn", "seat", "dealer"):
        whole_number(name, parts.get(name, 0), 0, rules.players - 1)
    for winner in parts.get("winners", ()):
        whole_number("winners", winner, 0, rules.players - 1)
    scores = parts.get("scores", [0] * rules.players)
    if len(scores) != rules.players:
        raise InputError(f"scores must have {rules.players} numbers, one for each seat, not {len(scores)}")
    *hands, stock, discards = _dealt_piles(
        [*parts["hands"], parts["stock"], parts["discards"]], parts["top"], rules, seed
    )

    state = np.zeros(1, STATE)
    g, packed = rows_of(state), vectorised.unpacked(rules)
    g.seed = np.array([seed], np.uint64).view(np.int64)
    g.hand_number = parts.get("hand_number", int(any(scores) and not parts.get("winners")))
    dealing._deal(g, packed)  # for this hand's key; the cards are replaced
    mover, state["score"][0, : rules.players] = parts.get("turn", parts["seat"]), scores
    dealer = parts.get("dealer", (mover - 1) % rules.players)
    dealing.deal_given(g, packed, dealer, map(pile_of, hands), np.array([parts["top"]]))
    g.stock, g.stock2 = pile_of(stock)

    g.moves = moves = parts.get("moves", min(1, rules.max_moves - 1))
    if moves:
        g.current, g.direction, g.penalty = mover, 1, 0
        g.discards, g.discards2 = pile_of(discards)
        _set_turn(state, rules, parts)
    else:
        _check_fresh_deal(state, rules, parts, hands, discards)
    counting.start_counting(g, packed)
    g.winners = sum({1 << seat for seat in parts.get("winners", ())})
    if not g.winners[0]:
        _check_suit_and_fitted(state, rules, parts)
    if reason := next(contradictions(state, rules), None):
        raise InputError(reason)
    g.legal = 0 if g.winners[0] else turn.legal_actions(g, packed)
    return rules, state


_TURN_PARTS = ("suit", "direction", "naming", "penalty", "drawn", "fitted", "called", "passes")


def _set_turn(state: Records, rules: Rules, parts: dict[str, Any]) -> None:
    g = rows_of(state)
    for name in _TURN_PARTS:
        if name in parts:
            state[name] = parts[name]
    if "fitted" not in parts and parts.get("drawn"):  # most players draw because they are stuck
        fitting = turn.fitting_cards(g, vectorised.unpacked(rules))
        g.fitted = (g.hand[g.current] & fitting != 0) | (g.naming != 0)


def _check_suit_and_fitted(state: Records, rules: Rules, parts: dict[str, Any]) -> None:
    g = state[0]
    if has(vectorised.unpacked(rules).wild_cards, parts["top"]) and not g["naming"] and "suit" not in parts:
        raise InputError(
            f"the top card is {a_wild_card(rules)}, so give the suit that was named, as in `suit: clubs`"
        )
    if "fitted" in parts and g["drawn"] and not g["naming"] and isinstance(parts["hands"][g["current"]], int):
        raise InputError(f"fitted is private to seat {g['current']}, so it needs that hand as cards")


def _check_fresh_deal(
    state: Records, rules: Rules, parts: dict[str, Any], hands: list[tuple[int, ...]], pile: tuple[int, ...]
) -> None:
    """Raise InputError unless a position with no move made is one that the engine could have just dealt."""
    because = "with `moves: 0` the hand has only just been dealt, so"
    if pile or any(len(hand) != rules.cards_dealt for hand in hands):
        raise InputError(f"{because} every seat holds {rules.cards_dealt} cards and there are no discards")
    packed = vectorised.unpacked(rules)
    if not has(packed.starters, parts["top"]):
        is_wild = has(packed.wild_cards, parts["top"])
        kind = a_wild_card(rules) if is_wild else "an action card that is to be buried"
        raise InputError(f"{because} the top card cannot be {kind}")
    for name in ("turn", *_TURN_PARTS):
        if name in parts and parts[name] != state["current" if name == "turn" else name][0]:
            raise InputError(
                f"{because} {name} follows from the dealer and the top card, and is not as given"
            )
    if parts.get("winners"):
        raise InputError(f"{because} there are no winners")
