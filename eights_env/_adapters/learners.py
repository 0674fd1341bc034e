"""One seat in each match of a batch: what Gymnasium's and Stable-Baselines3's vector environments share."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eights_env._adapters import common
from eights_env._adapters.seating import Opponents, Seating, Vector
from eights_env._adapters.senses import Observation, Senses, each_row
from eights_env._adapters.starts import Position
from eights_env._agent import Player
from eights_env._batch import MAX_SIZE, Batch
from eights_env._engine.state import FORFEIT
from eights_env._illegal import refusal
from eights_env._rollout import Rollout, Skip
from eights_env._rules import Rules
from eights_env._support import OwnsArrays, flag, seed_or_random, whole_number, whole_numbers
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

    def __init__(
        self,
        rules: Rules,
        size: int,
        opponents: Opponents,
        reward: str,
        illegal: str,
        senses: Senses,
        skip_forced: bool,
    ) -> None:
        size = whole_number("num_envs", size, 1, MAX_SIZE)
        self._forfeits, skip = common.forfeits(illegal), Skip(flag("skip_forced", skip_forced))
        self._senses = senses
        self.seating = Seating(opponents, rules, size, one_per_seat=False)
        self._batch = Batch(
            rules,
            size,
            0,
            reward=reward,
            autoreset=False,
            history=senses.history,
            observation_version=senses.layout.version,
        )
        self._rollout = Rollout(self._batch, [], skip)
        self._started: list[Player] = []  # the opponents that have been reset
        self.all_rows = np.arange(size, dtype=np.int64)
        self._masks = np.zeros((size, NUM_ACTIONS), np.int8)
        self._ready = False

    @property
    def seats(self) -> Vector:
        """(size,) the learners'."""
        return self.seating.learner.copy()

    def row_seeds(self, seed: int | None) -> NDArray[np.uint64]:
        """(size,) consecutive seeds from this one on."""
        return self.all_rows.astype(np.uint64) + np.uint64(seed_or_random(seed))

    def reset(
        self, rng: np.random.Generator, seeds: NDArray[np.uint64] | None, positions: Mapping[int, Position]
    ) -> None:
        """Start afresh in all rows, the opponents' own chance included."""
        self._started = []
        self._deal(self.all_rows, rng, seeds, positions)

    def restart(
        self,
        rows: Vector,
        rng: np.random.Generator,
        seeds: NDArray[np.uint64] | None = None,
        positions: Mapping[int, Position] | None = None,
    ) -> None:
        """Start new matches in these rows, and play on to the learners' first turns."""
        self._require_reset()
        if rows.size:
            self._deal(rows, rng, seeds, positions or {})

    def step(self, actions: ArrayLike, ignored: Flags | None = None) -> Stepped:
        """Take the learners' actions, and play on to their next turns. `ignored` rows, which are over, need none."""
        self._require_reset()
        batch, rows = self._batch, self.all_rows
        lowest = 0 if ignored is None else -1
        actions = whole_numbers("actions", actions, lowest, NUM_ACTIONS - 1, len(rows))
        # A match that ended before its learner's first turn is over already; its step delivers the outcome.
        offered = batch._states["legal"].copy()
        (over,) = (offered == 0).nonzero()
        offered[over] = 1 << PASS
        illegal = offered >> actions & 1 == 0
        if ignored is not None:
            whole_numbers("actions", actions[~ignored], 0, NUM_ACTIONS - 1)
            illegal &= ~ignored
        if np.count_nonzero(illegal) and not self._forfeits:
            row = int(illegal.argmax())
            raise refusal(
                int(actions[row]), int(self.seating.learner[row]), int(offered[row]), f"env {row}: "
            )

        actions = actions.copy()
        actions[illegal] = FORFEIT
        actions[over], illegal[over] = -1, False
        self._play(rows, actions)
        rewards = self._rollout.rewards[rows, self.seating.learner]
        self._rollout.rewards[:] = 0
        winners = batch._states["winners"].copy()
        return Stepped(rewards, winners != 0, winners >> self.seating.learner & 1 != 0, illegal)

    def observe(self) -> Observation:
        """A row for each learner, in new arrays. This also brings `masks` up to date."""
        seen, self._masks = self._observe(self.all_rows, self.seating.learner)
        self._masks[:, PASS] |= self._batch.done
        return seen

    def observe_rows(self, rows: Vector) -> list[Observation]:
        return each_row(self._observe(rows, self.seating.learner[rows])[0])

    def masks(self) -> Flags:
        """(size, 59) the legal actions. Where the match is over, `pass` alone: a mask is never empty."""
        self._require_reset()
        return self._masks.view(np.bool_).copy()

    def render(self, mode: str | None, row: int, reveal: bool) -> Any:
        self._require_reset()
        return common.render(mode, self._batch.game(row), int(self.seating.learner[row]), reveal)

    def _observe(self, rows: Vector, seats: Vector) -> tuple[Observation, NDArray[np.int8]]:
        seen, masks = self._batch._observe_rows(rows, self._senses.layout.size, seats)
        return self._senses.of_batch(seen, self._batch, rows, seats), masks

    def _require_reset(self) -> None:
        if not self._ready:
            raise common.reset_needed()

    def _deal(
        self,
        rows: Vector,
        rng: np.random.Generator,
        seeds: NDArray[np.uint64] | None,
        positions: Mapping[int, Position],
    ) -> None:
        self._ready = False
        seeds = self.seating.next_matches(rows, rng, seeds, positions)
        if self._started != self.seating.agents:
            self._start_newcomers(int(seeds[0]))
        games = {
            row: positions[row].game(seed)
            for row, seed in (zip(rows.tolist(), seeds.tolist(), strict=True) if positions else ())
            if row in positions
        }
        self._rollout.start(rows, seeds, self.seating.sitting[rows], games)
        self._play()

    def _start_newcomers(self, seed: int) -> None:
        agents = self.seating.agents
        self.seating.reset_agents(
            [index for index, each in enumerate(agents) if each not in self._started], seed
        )
        self._started = agents.copy()
        self._rollout.set_players(agents)
        self._rollout.seating[:] = self.seating.sitting

    def _play(self, rows: Vector | None = None, actions: Vector | None = None) -> None:
        """Take these actions, and play on to the learners' next choices."""
        self._ready = False  # and stays so if an opponent raises
        self._rollout.play(rows, actions)
        self._ready = True
