"""One seat in each match of a batch: what Gymnasium's and Stable-Baselines3's vector environments share."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eights_env._adapters import common
from eights_env._adapters.seating import Opponents, Seating, Vector
from eights_env._batch import MAX_SIZE, Batch
from eights_env._illegal import refusal
from eights_env._rules import Rules
from eights_env._support import OwnsArrays, seed_or_random, whole_number, whole_numbers
from eights_env.cards import NUM_ACTIONS, PASS

Flags = NDArray[np.bool_]


class Stepped(NamedTuple):
    """Each is (size,)."""

    rewards: NDArray[np.float64]
    done: Flags
    won: Flags
    forfeited: Flags


class Learners(OwnsArrays):
    """Between calls, each row waits for its learner's action or is over."""

    def __init__(self, rules: Rules, size: int, opponents: Opponents, reward: str, illegal: str) -> None:
        size = whole_number("num_envs", size, 1, MAX_SIZE)
        self._forfeits = common.forfeits(illegal)
        self._seating = Seating(opponents, rules.players, size, one_per_seat=False)
        self._batch = Batch(rules, size, 0, reward=reward, autoreset=False)
        for player in self._seating.agents:
            player.join(self._batch)
        self.all_rows = np.arange(size, dtype=np.int64)
        self._idle = np.full(size, -1, np.int64)  # actions that leave every row alone
        self._owed = np.zeros(size)  # earned, and not yet returned by a step
        self._masks = np.zeros((size, NUM_ACTIONS), np.int8)
        self._ready = False

    @property
    def seats(self) -> Vector:
        """(size,) the learners'."""
        return self._seating.learner.copy()

    def row_seeds(self, seed: int | None) -> NDArray[np.uint64]:
        """(size,) consecutive seeds from this one on."""
        return self.all_rows.astype(np.uint64) + np.uint64(seed_or_random(seed))

    def reset(self, rng: np.random.Generator, seeds: NDArray[np.uint64] | None) -> None:
        """Start afresh in all rows, the opponents' own chance included."""
        seeds = self._seating.next_matches(self.all_rows, rng, seeds)
        self._seating.reset_agents(range(len(self._seating.agents)), int(seeds[0]))
        self._deal(self.all_rows, seeds)

    def restart(
        self, rows: Vector, rng: np.random.Generator, seeds: NDArray[np.uint64] | None = None
    ) -> None:
        """Start new matches in these rows, and play on to the learners' first turns."""
        self._require_reset()
        self._deal(rows, self._seating.next_matches(rows, rng, seeds))

    def step(self, actions: ArrayLike, ignored: Flags | None = None) -> Stepped:
        """Take the learners' actions, except in `ignored` rows, and play on to their next turns."""
        self._require_reset()
        batch, rows = self._batch, self.all_rows
        lowest = 0 if ignored is None else -1
        actions = whole_numbers("actions", actions, lowest, NUM_ACTIONS - 1, len(rows))
        # A match that ended before its learner's first turn is over already; its step delivers the outcome.
        over = batch.done
        illegal = np.where(over, actions != PASS, batch._states["legal"] >> actions & 1 == 0)
        if ignored is not None:
            whole_numbers("actions", actions[~ignored], 0, NUM_ACTIONS - 1)
            illegal &= ~ignored
        if not self._forfeits and illegal.any():
            row = int(illegal.argmax())
            legal = batch.game(row)._legal or 1 << PASS
            raise refusal(int(actions[row]), int(self._seating.learner[row]), legal, f"env {row}: ")

        forfeited = illegal & ~over
        if forfeited.any():
            self._owed += batch.forfeit(forfeited)[0][rows, self._seating.learner]
        (moving,) = (~(illegal | over)).nonzero()
        self._take(moving, actions[moving])
        self._let_opponents_move(moving)
        rewards, self._owed = self._owed, np.zeros(len(rows))
        winners = batch._states["winners"]
        return Stepped(rewards, winners != 0, winners >> self._seating.learner & 1 != 0, forfeited)

    def observe(self) -> NDArray[np.int8]:
        """(size, observation.SIZE), in a new array. This also brings `masks` up to date."""
        seen, self._masks = self._batch.observe(seats=self._seating.learner)
        self._masks[:, PASS] |= self._batch.done
        return seen

    def observe_rows(self, rows: Vector) -> NDArray[np.int8]:
        return self._batch.observe(rows, self._seating.learner[rows])[0]

    def masks(self) -> Flags:
        """(size, 59) the legal actions. Where the match is over, `pass` alone: a mask is never empty."""
        self._require_reset()
        return self._masks.view(np.bool_).copy()

    def render(self, mode: str | None, row: int, reveal: bool) -> Any:
        self._require_reset()
        return common.render(mode, self._batch.game(row), int(self._seating.learner[row]), reveal)

    def _require_reset(self) -> None:
        if not self._ready:
            raise common.reset_needed()

    def _deal(self, rows: Vector, seeds: NDArray[np.uint64]) -> None:
        self._batch.reset(rows, seeds)
        self._owed[rows] = 0
        self._let_opponents_move(rows)

    def _take(self, rows: Vector, actions: Vector) -> bool:
        """Take legal actions in these rows, note what they pay the learners, and say if any hand ended."""
        spread = self._idle.copy()
        spread[rows] = actions
        rewards, _ = self._batch._apply(spread)
        if not np.count_nonzero(self._batch.endings):
            return False
        (ended,) = self._batch.endings.nonzero()
        self._owed[ended] += rewards[ended, self._seating.learner[ended]]
        return True

    def _let_opponents_move(self, rows: Vector) -> None:
        """The longest turn of any row sets the number of rounds, so each round makes few calls."""
        current, winners = self._batch._states["current"], self._batch._states["winners"]
        self._ready = False  # and stays so if an opponent raises
        some_ended = True
        while True:
            if some_ended:
                rows = rows[winners[rows] == 0]
            rows = rows[current[rows] != self._seating.learner[rows]]
            if not rows.size:
                break
            some_ended = self._take(rows, self._seating.moves(self._batch, rows))
        self._ready = True
