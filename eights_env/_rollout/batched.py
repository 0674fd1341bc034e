"""Playing the rows of a batch, with a player or the caller in each seat."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_env._agent import Player, SlotRange
from eights_env._batch import Batch
from eights_env._engine.state import ENDINGS
from eights_env._game import Game
from eights_env._rollout.stepping import LEARNER, OVER, UNKNOWN, Skip, Vector, take_actions
from eights_env._support import OwnsArrays, hashed_seed
from eights_env._view import View


def seat_seed(match_seed: int, seating: Vector, seat: int) -> int:
    """Return the seed for a seat's instance. `seating` (seats,) is its match's, and says where the learner sits."""
    return hashed_seed(match_seed, (seat - int(seating.argmin()) - 1) % len(seating))


class Rollout(OwnsArrays):
    """A batch of matches, and who plays them. `start` deals some rows, and `play` takes them on.

    A seat belongs to one of `players`, or to the caller if it is LEARNER. A row whose match is over waits to be
    started again. The caller resets and closes the players, which several rollouts may share.

    `skip` says which of the learner's moves are made for it. With `skip_players`, players that have no memory are
    not asked for forced moves either. With `one_hand`, a row is over when its hand is. `counts` fills the arrays
    `counts` and `hand_lengths`.
    """

    def __init__(
        self,
        batch: Batch,
        players: Sequence[Player],
        skip: Skip = Skip.NONE,
        *,
        skip_players: bool = False,
        one_hand: bool = False,
        counts: bool = False,
    ) -> None:
        self.batch, self._skip, self._skip_players, self._one_hand = batch, skip, skip_players, one_hand
        size, seats = batch.size, batch.rules.players
        self.seating = np.full((size, seats), LEARNER)  # an index into `players`, or LEARNER
        self.movers = np.full(size, OVER)  # the same for the seat to move, or OVER

        # These add up from a row's start. The caller may zero them sooner.
        self.rewards = np.zeros((size, seats))
        self.endings = np.zeros((size, len(ENDINGS)), np.int32)  # hands, by how they ended
        self.counts = np.zeros((size * counts, 3, seats), np.int32)  # moves, needless draws, the largest hand
        self.hand_lengths = np.zeros(batch.rules.max_moves * counts + 1, np.int64)  # of all rows' hands

        self._actions = np.full(size, -1)  # chosen, and not yet taken
        self._by_player = np.empty(size, np.int64)
        self._seeds = np.zeros(size, np.uint64)
        self._unasked = np.ones((size, seats), np.bool_)  # the seats that have not moved in their match
        self._slots: dict[Player, SlotRange] = {}
        # A batch keeps no past. So a row whose players need views is also played as a Game, which does.
        self._games: dict[int, Game] = {}
        self.set_players(players)

    def set_players(self, players: Sequence[Player]) -> None:
        """Replace the list that `seating` refers to. One that remembers must join at the start of a match."""
        self.players = list(players)
        declared = [player.declared for player in players]
        self.batch._keep_history(max((each.history for each in declared), default=0))
        skips = [Skip.FORCED * (self._skip_players and not each.remembers) for each in declared]
        self._skips, self._bounds = np.array([*skips, self._skip]), np.zeros(len(players) + 1, np.int64)
        self._needs_views = np.array([*(not each.batched for each in declared), False])
        self._slots = {player: slots for player, slots in self._slots.items() if player in self.players}

    def start(
        self,
        rows: Vector,
        seeds: NDArray[np.uint64],
        seating: Vector,
        games: Mapping[int, Game] | None = None,
    ) -> None:
        """Deal new matches from (rows,) seeds, with `seating` (rows, seats). `games`, by row, replace their deals."""
        self.batch._start(rows, seeds.view(np.int64))
        for row, game in (games or {}).items():
            self.batch._put(row, game)
        self._seat(rows, seeds, seating)
        self._games |= {row: game for row, game in (games or {}).items() if row in self._games}

    def start_from(self, view: View, seating: Vector, seed: int) -> None:
        """Seat players in every row of a batch that was sampled from this view. Each learns the hand's past."""
        rows = self.batch._all_rows
        self._seat(
            rows, np.random.default_rng(seed).integers(2**63, size=len(rows), dtype=np.uint64), seating
        )
        public = [event._replace(cards=()) for event in view.history]
        for game in self._games.values():
            game._histories = [public.copy() for _ in range(view.rules.players)]
            game._histories[view.seat] = list(view.history)

    def play(
        self,
        rows: Vector | None = None,
        actions: Vector | None = None,
        stragglers: float = 0,
        ask: Callable[[int, Vector], Vector] | None = None,
    ) -> Vector:
        """Take the learner's legal `actions` in `rows`, and play on. Return the rows that await it, in order.

        It returns once at most `stragglers` rows await a player. Those go on in the next call, which spares the
        players many calls for a few rows each. Every player that is to move is asked at least once. `ask` takes the
        place of the method, and may also answer FORFEIT.
        """
        if rows is not None:
            self._actions[rows] = actions
        pending, enough = self._step(self.batch._all_rows.copy()), 0.0
        while len(pending) > enough:
            for index, (start, end) in enumerate(pairwise(self._bounds.tolist())):
                if start < end:
                    own = self._by_player[start:end]
                    self._actions[own] = (ask or self.ask)(index, own)
            pending, enough = self._step(pending), stragglers
        return np.flatnonzero(self.movers == LEARNER)

    def ask(self, index: int, rows: Vector) -> Vector:
        """Return (rows,) the actions of a player in rows where it is to move. Its faults are raised."""
        player = self.players[index]
        if player.batched:
            return player.moves(
                self.batch, rows, self.context(player, rows) if player.declared.keywords else None
            )
        slots, starts = self._slots_at(player, rows)
        actions = np.empty(len(rows), np.int64)
        for place, (row, slot, begins) in enumerate(
            zip(rows.tolist(), slots.tolist(), starts.tolist(), strict=True)
        ):
            view = self.view(row)
            begins &= player.declared.per_seat
            seed = seat_seed(int(self._seeds[row]), self.seating[row], view.seat) if begins else None
            actions[place] = player.move(view, slot, seed)
        return actions

    def view(self, row: int) -> View:
        """Return the mover's view, with its history, in a row that has a player who needs views."""
        return self._games[row].view()

    def context(self, player: Player, rows: Vector) -> dict[str, Any]:
        """Return the history, slots and starts that a player's `act_batch` takes. Each start is told only once."""
        context: dict[str, Any] = {}
        if length := player.declared.history:
            context["history"] = np.ascontiguousarray(self.batch.history(rows)[:, -length:])
        if player.declared.takes_slots:
            context["slots"], context["starts"] = self._slots_at(player, rows)
        return context

    def restart_slots(self, index: int) -> None:
        """Tell a player that has lost its memory that each of its seats starts afresh."""
        self._unasked |= self.seating == index

    def _slots_at(self, player: Player, rows: Vector) -> tuple[Vector, NDArray[np.bool_]]:
        """Return (rows,) the slots of the seats to move, and whether this is their first move of a match."""
        players, seats = self.batch.rules.players, self.batch._states["current"][rows]
        if player not in self._slots:
            self._slots[player] = SlotRange(player.agent, self.batch.size * players, players)
        starts = self._unasked[rows, seats]
        self._unasked[rows, seats] = False
        return self._slots[player].first + rows * players + seats, starts

    def _seat(self, rows: Vector, seeds: NDArray[np.uint64], seating: Vector) -> None:
        if self._games:
            self._end_games(rows)
        self.seating[rows], self._seeds[rows], self.movers[rows] = seating, seeds, UNKNOWN
        self._actions[rows], self._unasked[rows] = -1, True
        self.rewards[rows] = self.endings[rows] = 0
        if len(self.counts):
            self.counts[rows] = 0
        if self._needs_views.any():
            for row in rows[self._needs_views[self.seating[rows]].any(axis=1)].tolist():
                self._games[row] = self.batch.game(row)

    def _end_games(self, rows: Vector) -> None:
        seats = self.batch.rules.players
        for row in rows.tolist():
            if self._games.pop(row, None):
                for player, slots in self._slots.items():
                    for slot in range(slots.first + row * seats, slots.first + (row + 1) * seats):
                        player.end(slot)

    def _step(self, rows: Vector) -> Vector:
        """Take the actions that are chosen in these rows. Return those that must play on, overwriting `rows`."""
        batch, journal = self.batch, self.batch._journal
        if self._games:
            for row, action in zip(rows.tolist(), self._actions[rows].tolist(), strict=True):
                if action >= 0 and (game := self._games.get(row)):
                    game._act(action, batch._packed)
        if journal:
            before, hands = journal.before_step(batch._states, self._actions), self.endings.sum(axis=1)
        going = take_actions(
            batch._states,
            batch._packed,
            (batch._reward, self._one_hand, not (journal or self._games)),  # both must see each action
            self.seating,
            self._skips,
            rows,
            self._actions,
            self.movers,
            self._by_player,
            self._bounds,
            self.rewards,
            self.endings,
            self.counts,
            self.hand_lengths,
        )
        if journal:
            journal.after_step(batch._states, before, self.endings.sum(axis=1) != hands)
        return rows[:going]
