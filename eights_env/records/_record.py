"""One recorded match."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from eights_env import observation
from eights_env._engine.state import REWARDS
from eights_env._events import HandResult
from eights_env._game import Game
from eights_env._rules import Rules, stored_fields
from eights_env._support import MAX_NAME, InputError, flag, one_of, quoted, whole_number
from eights_env.cards import NUM_ACTIONS, action_text, cards_text
from eights_env.records._replay import FORFEIT, Hand, Move, final_position, positions

FORMAT = "eights-record"
MAX_LINE = 2**24  # characters; enough for the default 1,000 hands of 1,000 moves


class Samples(NamedTuple):
    """Training data from a record: a row for each decision, as the seat that made it saw it."""

    observations: NDArray[np.int8]  # (n, the size of the rules' layout)
    masks: NDArray[np.int8]  # (n, 59)
    actions: NDArray[np.int64]  # (n,)
    returns: NDArray[np.float32]  # (n,); NaN if the match is unfinished


@dataclass(frozen=True)
class Record:
    """A match with every card shown, from `Record.from_game` or `read`. It holds no seed."""

    rules: Rules
    players: tuple[str, ...]  # names, by seat
    scores: tuple[int, ...]
    winners: tuple[int, ...]  # empty if the match is unfinished
    _hands: tuple[Hand, ...] = field(repr=False)

    @classmethod
    def from_game(cls, game: Game, players: Iterable[str] | None = None) -> Self:
        """Record the match so far, or as far as `game.last_hand()`. It must have begun at its first deal."""
        if not isinstance(game, Game):
            raise InputError(f"a record is made from a Game, not {quoted(game)}")
        names = checked_names(players, game.rules.players)
        hands = tuple(
            Hand(log.dealer, log.hands, log.starter, tuple(map(Move.of, log.moves)), result)
            for log, result in zip(game._logs, (*game.results, None), strict=False)
        )
        if not _leads_to(hands, game):
            raise InputError(
                "this game cannot be recorded: it began from a position (a text, a sample or a row of a "
                "batch), not from the first deal of a match"
            )
        return cls(game.rules, names, game.scores, game.winners, hands)

    @property
    def done(self) -> bool:
        """Whether the match was played to its end."""
        return bool(self.winners)

    @property
    def results(self) -> tuple[HandResult, ...]:
        """The result of each hand that has ended."""
        return tuple(hand.result for hand in self._hands if hand.result)

    @property
    def hand_lengths(self) -> tuple[int, ...]:
        """The number of moves in each hand dealt."""
        return tuple(len(hand.moves) for hand in self._hands)

    def replay(self, copy: bool = True) -> Iterator[Game]:
        """Yield an independent Game at the start, and after each move. Played on, it draws cards of its own.

        Without `copy`, which is quicker, a Game is only to be read, and only until the next is asked for.
        """
        games = positions(self.rules, self._hands)
        return map(Game.copy, games) if flag("copy", copy) else games

    def arrays(self, seat: int | None = None, reward: str = "win", discount: float = 1.0) -> Samples:
        """Return the decisions of one seat, or of all, in order of play. A forfeit is no decision.

        A return sums the mover's rewards to the end of the match, discounted at each of its later decisions.
        """
        players = self.rules.players
        seat = None if seat is None else whole_number("seat", seat, 0, players - 1)
        reward = one_of("reward", reward, REWARDS)
        if not isinstance(discount, int | float | np.floating) or not 0 <= discount <= 1:
            raise InputError(f"discount must be from 0 to 1, not {quoted(discount)}")

        moves = [move for hand in self._hands for move in hand.moves]
        wanted = np.array([move.action != FORFEIT and seat in (None, move.seat) for move in moves], np.bool_)
        observations = np.empty((wanted.sum(), observation.layout_for(self.rules).size), np.int8)
        masks = np.empty((len(observations), NUM_ACTIONS), np.int8)
        paid, row = np.empty((len(moves) + 1, players)), 0
        for index, game in enumerate(positions(self.rules, self._hands)):
            paid[index] = game.rewards(reward)
            if index < len(moves) and wanted[index]:
                view = game.view()
                observations[row], masks[row], row = view.observation, view.action_mask, row + 1

        returns, to_come = np.empty(len(moves), np.float32), np.full(players, 0.0 if self.done else np.nan)
        for index in reversed(range(len(moves))):
            mover = moves[index].seat
            to_come += paid[index + 1]
            returns[index] = to_come[mover]
            if moves[index].action != FORFEIT:
                to_come[mover] *= discount
        actions = np.array([move.action for move in moves], np.int64)
        return Samples(observations, masks, actions[wanted], returns[wanted])

    def to_text(self) -> str:
        """Return this match's line of a record file, with its line ending."""
        match = {
            "format": FORMAT,
            "version": 2 if self._hands[-1].result and not self.done else 1,  # the oldest that will do
            "players": self.players,
            "scores": self.scores,
            "winners": self.winners,
            "rules": stored_fields(self.rules),
            "hands": [_written(hand) for hand in self._hands],
        }
        line = json.dumps(match, separators=(",", ":"))
        if len(line) > MAX_LINE:
            raise InputError(f"this match is longer than a record's limit of {MAX_LINE:,} characters")
        return line + "\n"


def checked_names(names: Iterable[str] | None, players: int) -> tuple[str, ...]:
    """Return a valid name for each seat; `seat 0`, `seat 1` and so on for None."""
    if names is None:
        return tuple(f"seat {seat}" for seat in range(players))
    listed = tuple(names) if isinstance(names, Iterable) and not isinstance(names, str) else ()
    if len(listed) != players or not all(isinstance(name, str) for name in listed):
        raise InputError(f"players must be {players} names, one for each seat, not {quoted(names)}")
    if max(map(len, listed)) > MAX_NAME:
        raise InputError(f"a player's name is longer than the limit of {MAX_NAME:,} characters")
    # A file's name can hold lone surrogates, which are not text.
    return tuple(name.encode(errors="replace").decode() for name in listed)


def _leads_to(hands: tuple[Hand, ...], game: Game) -> bool:
    """Return whether replaying `hands` reaches `game`. A typed position can look like a fresh deal in the log."""
    with suppress(InputError):
        if len(hands) == game.hand_number + 1:
            twin, seats = final_position(game.rules, hands), range(game.rules.players)
            return all(np.array_equal(twin.view(at).observation, game.view(at).observation) for at in seats)
    return False


def _written(hand: Hand) -> dict[str, Any]:
    written: dict[str, Any] = {
        "dealer": hand.dealer,
        "cards": [cards_text(cards) for cards in hand.cards],
        "starter": action_text(hand.starter),
        "moves": [str(move) for move in hand.moves],
    }
    if hand.result:
        written["result"] = {key: value for key, value in hand.result._asdict().items() if key != "moves"}
    return written
