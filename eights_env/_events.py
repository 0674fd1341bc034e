"""What a game remembers: its events, and how each hand ended."""

from dataclasses import dataclass
from typing import NamedTuple

from eights_env.cards import NUM_CARDS, action_text, cards_text

# The kind of event for each action id, and for a forfeit.
KIND_OF_ACTION = (*["play"] * NUM_CARDS, "draw", "pass", *["suit"] * 4, "call", "forfeit")


class Event(NamedTuple):
    """One thing that happened in a hand, as one seat saw it."""

    kind: str  # deal, play, draw, pass, suit, call or forfeit
    seat: int  # who acted; for a deal, the dealer
    action: int  # the action's id; for a deal, the starter; -1 for a forfeit
    drew: int = 0  # how many cards the seat took, a penalty included; for a deal, how many each got
    cards: tuple[int, ...] = ()  # those cards, sorted, if they are the viewer's own
    reshuffled: bool = False  # the discards became the stock during this action

    def __str__(self) -> str:
        return f"seat {self.seat} {self.phrase()}"

    def phrase(self) -> str:
        """Return what the seat did, to follow its name: `plays 9H`, `draws 2 cards`."""
        taken = cards_text(self.cards) or ("a card" if self.drew == 1 else f"{self.drew} cards")
        if self.kind == "deal":
            return f"deals and turns up {action_text(self.action)}"
        if self.kind == "draw":
            text = f"draws {taken}" if self.drew else "has nothing to draw"
        elif self.kind == "play":
            text = f"plays {action_text(self.action)}"
            text += f" without calling, and draws {taken}" if self.drew else ""
        elif self.kind == "suit":
            text = f"names {action_text(self.action)}"
        else:
            text = {"pass": "passes", "call": "calls last card", "forfeit": "forfeits"}[self.kind]
        return text + (" after a reshuffle" if self.reshuffled else "")


class HandResult(NamedTuple):
    """How a hand ended. `points` and `gains` are by seat."""

    ending: str  # out, blocked, stalled or forfeit
    winners: tuple[int, ...]
    points: tuple[int, ...]  # held at the end
    gains: tuple[int, ...]  # added to the scores
    moves: int


@dataclass
class HandLog:
    """A hand with every card shown. Never give one to an agent."""

    dealer: int
    hands: tuple[tuple[int, ...], ...]  # as dealt, by seat
    starter: int
    moves: list[Event]

    def seen_by(self, seat: int) -> list[Event]:
        """Return the hand's events, without the cards that others took."""
        deal = Event("deal", self.dealer, self.starter, len(self.hands[seat]), self.hands[seat])
        return [deal] + [
            move._replace(cards=()) if move.cards and move.seat != seat else move for move in self.moves
        ]
