"""Writing a view as a prompt."""

import re
from collections.abc import Iterator
from itertools import groupby

from eights_env._rules import rules_in_words
from eights_env._support import counted
from eights_env._view import View
from eights_env.cards import SUIT_NAMES, action_text, cards_text
from eights_env.rendering._text import turn_phrase

# Scores depend on the wording, so this rises with any change to it, in the rules' sentences and events too.
WORDING_VERSION = 1

_MOST_EVENTS = 300  # which keeps a stalling hand within a context of 4,096 tokens
_NOTATION = (
    "A card is its rank and its suit's initial: 9H is the nine of hearts, and TC the ten of clubs. "
    "You make one move at a time, so you are asked again after a draw, a call or a wild card."
)
_THIRD_PERSON = re.compile(r"\b(?:(deal|turn|play|draw|name|call|forfeit)s|(pass)es)\b")
_INSTRUCTION = 'Choose one legal move. End your reply with "Move:" and that move.'


def prompt(view: View) -> str:
    """Return the rules, this hand's events, the position and the legal moves, in that order.

    What changes least comes first, so that a server can cache it.
    """
    rules = [f"You are playing Crazy Eights for {view.rules.players} players. The rules:"]
    rules += [f"- {line}" for line in (*rules_in_words(view.rules), _NOTATION)]
    if view.legal_actions:
        request = [_legal_moves(view), _INSTRUCTION]
    else:
        request = ["Play has ended." if view.done else f"{_name(view.current, view)} is to move."]
    return "\n\n".join("\n".join(part) for part in (rules, _events(view), _position(view), request))


def correction(problem: Exception | str, view: View) -> str:
    """Return the message that asks a model again, after `parse` has refused its reply with this error."""
    return f"{problem}\n{_legal_moves(view)}\n{_INSTRUCTION}"


def _legal_moves(view: View) -> str:
    return f"Legal moves: {', '.join(map(action_text, view.legal_actions))}"


def _name(seat: int, view: View) -> str:
    """Opponents are counted from the viewer's left, so that a position reads the same in every chair."""
    place = (seat - view.seat) % view.rules.players
    return "You" if not place else "Opponent" if view.rules.players == 2 else f"Opponent {place}"


def _events(view: View) -> Iterator[str]:
    shown = view.history[-_MOST_EVENTS:]
    is_whole = bool(shown) and shown[0].kind == "deal"
    yield f"Hand {view.hand_number + 1} so far{'' if is_whole else ', without its earlier moves'}:"
    for seat, events in groupby(shown, lambda event: event.seat):
        turn = turn_phrase(events)
        if seat == view.seat:
            turn = _THIRD_PERSON.sub(r"\1\2", turn).replace("has ", "have ")
        yield f"{_name(seat, view)} {turn}."
    if not is_whole or any(event.reshuffled for event in shown):
        yield f"Discards under the top card: {cards_text(view.discards) or 'none'}"


def _position(view: View) -> Iterator[str]:
    rules, places = view.rules, range(view.rules.players)
    yield f"After {counted(view._field('moves'), 'move')}:"
    for seat in ((view.seat + place) % rules.players for place in places):
        score = f", score {view.scores[seat]}" * bool(rules.target)
        yield f"{_name(seat, view)}: {counted(view.hand_sizes[seat], 'card')}{score}"
    if rules.players > 2:
        order = (_name(view.current + place * view.direction, view) for place in places)
        yield f"Order of play: {', '.join(order)}"
    yield f"Stock: {counted(view.stock_size, 'card')}"
    yield f"Top card: {action_text(view.top)}"
    yield f"Suit in force: {'to be named now' if view._field('naming') else SUIT_NAMES[view.suit]}"
    if view.penalty:
        yield f"Penalty to draw: {counted(view.penalty, 'card')}"
    if drawn := view._field("drawn"):
        yield f"Drawn this turn: {counted(drawn, 'card')}"
    if view._field("called"):
        yield "Last card has been called this turn."
    if passes := view._field("passes"):
        yield f"Turns in a row passed without drawing: {passes}"
    yield f"Your hand: {cards_text(view.hand) or 'empty'}"
