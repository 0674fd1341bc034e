"""Playing written hands on the engine, which is the judge of every move."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from eights_env._events import Event, HandResult
from eights_env._game import Game
from eights_env._rules import Rules, cards_of
from eights_env._support import InputError, counted
from eights_env.cards import action_text, cards_text

FORFEIT = -1  # as in Event.action


class Move(NamedTuple):
    seat: int
    action: int
    drew: tuple[int, ...]  # sorted

    @classmethod
    def of(cls, event: Event) -> "Move":
        return cls(event.seat, event.action, event.cards)

    def __str__(self) -> str:
        action = "forfeit" if self.action == FORFEIT else action_text(self.action)
        return f"{self.seat} {action} {cards_text(self.drew)}".rstrip()


class Hand(NamedTuple):
    dealer: int
    cards: tuple[tuple[int, ...], ...]  # as dealt, by seat, sorted
    starter: int
    moves: tuple[Move, ...]
    result: HandResult | None  # None while the hand is in play


def positions(rules: Rules, hands: Sequence[Hand]) -> Iterator[Game]:
    """Yield one Game, changed in place, at the start and after each move. A fault raises InputError."""
    game = Game(rules, seed=0)
    for number, hand in enumerate(hands):
        where = f"hand {number + 1}"
        try:
            _deal(game, hand, number)
            # A hand's last move leads to the next deal, so that is laid out before the position is shown.
            yield game
            for index, move in enumerate(hand.moves):
                where = f"hand {number + 1}, move {index + 1} ({move})"
                if len(game._results) > number:
                    raise InputError("the hand is already over")
                _move(game, move)
                if game.done or len(game._results) == number:
                    yield game
            where = f"hand {number + 1}"
            _check_result(hand.result, game._results[number] if len(game._results) > number else None)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    if not game.done and len(game._results) == len(hands):
        yield game.last_hand() or game  # the next deal is not in the record


def final_position(rules: Rules, hands: Sequence[Hand]) -> Game:
    return deque(positions(rules, hands), maxlen=1).pop()


def _deal(game: Game, hand: Hand, number: int) -> None:
    rules = game.rules
    if game.done:
        raise InputError("the match is already over")
    if len(game._results) < number:
        raise InputError("the hand before it has not ended")
    if not 0 <= hand.dealer < rules.players:
        raise InputError(f"the dealer must be a seat from 0 to {rules.players - 1}, not {hand.dealer}")
    if number and hand.dealer != game.dealer:
        raise InputError(f"it is seat {game.dealer}'s deal, not seat {hand.dealer}'s")
    if len(hand.cards) != rules.players:
        raise InputError(f"cards are dealt to {len(hand.cards)} seats, but the rules have {rules.players}")
    for seat, size in enumerate(map(len, hand.cards)):
        if size != rules.cards_dealt:
            raise InputError(f"seat {seat} is dealt {size} cards, but the rules deal {rules.cards_dealt}")
    pack = cards_of(rules)
    for card, copies in Counter(sum(hand.cards, (hand.starter,))).items():
        if card not in pack:
            raise InputError(f"{action_text(card)} is dealt, but is not in the pack of these rules")
        if copies > rules.decks:
            raise InputError(f"{action_text(card)} is dealt {copies} times, but the pack has {rules.decks}")
    if not int(game._packed["starters"][0]) >> hand.starter & 1:
        raise InputError(f"{action_text(hand.starter)} may not be the starter under these rules")
    game._stack_deal(hand.dealer, hand.cards, hand.starter)


def _move(game: Game, move: Move) -> None:
    if move.seat != game.current:
        raise InputError(f"it is seat {game.current}'s turn")
    drew: tuple[int, ...] = ()
    if move.action == FORFEIT:
        game.forfeit()
    else:
        drew = game._stack_step(move.action, move.drew).cards
    if len(drew) != len(move.drew):
        raise InputError(f"this move draws {counted(len(drew), 'card')}, not {len(move.drew)}")
    if missing := Counter(move.drew) - Counter(drew):
        raise InputError(f"{cards_text(missing)} cannot be drawn from the stock")


def _check_result(written: HandResult | None, played: HandResult | None) -> None:
    if written is None or played is None:
        if written != played:
            raise InputError("it has a result, but has not ended" if written else "its result is missing")
        return
    for name, said, true in zip(HandResult._fields, written, played, strict=True):
        check_claim(name, said, true)


def check_claim(name: str, written: object, played: object) -> None:
    """Raise InputError if a figure in the record is not the one that its moves lead to."""
    if written != played:
        said, true = (list(value) if isinstance(value, tuple) else value for value in (written, played))
        raise InputError(f"the record gives {name} as {said}, but the moves lead to {true}")
