"""The envs of a vector environment that share their rules: a `Rollout` with the learner in one seat of each row."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from eights_env._adapters.observations import ObservationSpec, Parts
from eights_env._adapters.opponents import Lineup, Opponent, Seeds, Vector
from eights_env._batch import Batch
from eights_env._game import Game
from eights_env._rollout import LEARNER, OVER, Rollout, Skip
from eights_env._rules import Rules
from eights_env._support import OwnsArrays, hashed_seed


class Learners(OwnsArrays):
    """Between calls, each row waits for its learner's action, or is over. `envs` are their places in the vector."""

    def __init__(self, rules: Rules, envs: slice, spec: ObservationSpec, reward: str, skips: bool) -> None:
        self.envs, self._spec, size = envs, spec, envs.stop - envs.start
        self.batch = Batch(rules, size, 0, reward=reward, autoreset=False, history=spec.history)
        self._rollout = Rollout(self.batch, [], Skip(skips))
        self.seats = np.arange(size) % rules.players  # (size,) the learner's
        self.players: list[Opponent] = []  # those of the lineup, then any that have a match to finish

    def deal(
        self, rows: Vector, lineup: Lineup, rng: Generator, seeds: Seeds | None, positions: Mapping[int, str]
    ) -> None:
        """Start new matches, and play on to the learner's first turns. `seeds` and `positions` are by env."""
        envs, rules = rows + self.envs.start, self.batch.rules
        texts = {index: positions[env] for index, env in enumerate(envs.tolist()) if env in positions}
        given = None if seeds is None else seeds[envs]
        seeds, self.seats[rows], seating = lineup.draw(rules.players, self.seats[rows], rng, given, texts)
        for index, player in enumerate(lineup.players):
            if not player.is_started:
                player.reset(hashed_seed(int(seeds[0]), index))
                player.is_started = True
        if self.players != lineup.players:
            self._change_players(rows, lineup.players)
        games = {int(rows[at]): Game.from_text(text, rules, int(seeds[at])) for at, text in texts.items()}
        self._rollout.start(rows, seeds, seating, games)
        self._rollout.play()

    def step(self, actions: Vector) -> tuple[NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_]]:
        """Take (size,) legal actions or FORFEIT, and play on. Return the learner's rewards, done and won."""
        rollout, rows = self._rollout, self.batch._all_rows
        rollout.play(rows, np.where(rollout.movers == OVER, -1, actions))
        rewards, winners = rollout.rewards[rows, self.seats], self.batch._states["winners"]
        rollout.rewards.fill(0)
        return rewards, winners != 0, winners >> self.seats & 1 != 0

    def observe(self, rows: Vector) -> Parts:
        """Return the learner's arrays in these rows. Its mask is all zero where the match is over."""
        seats, length = self.seats[rows], self._spec.history
        parts = self._spec.parts(*self.batch._observe_rows(rows, self._spec.layout.size, seats))
        if length:  # the batch may keep more events, for opponents
            parts["history"] = np.ascontiguousarray(self.batch.history(rows, seats)[:, -length:])
        return parts

    def opponents(self, rows: Vector) -> list[tuple[str, ...]]:
        """Return the names of the opponents in each of these rows, from the learner's left."""
        players, labels = self.batch.rules.players, np.array([each.label for each in self.players], object)
        seats = (self.seats[rows, None] + np.arange(1, players)) % players
        return list(map(tuple, labels[self._rollout.seating[rows[:, None], seats]].tolist()))

    def _change_players(self, rows: Vector, offered: list[Opponent]) -> None:
        """Take in the offered players, and let go of any other whose last matches were in `rows`."""
        seating = self._rollout.seating
        seating[rows] = LEARNER
        seated = [self.players[index] for index in np.bincount(seating[seating != LEARNER]).nonzero()[0]]
        indices = {player: index for index, player in enumerate(dict.fromkeys(offered + seated))}
        seating[:] = np.array([*(indices.get(player, LEARNER) for player in self.players), LEARNER])[seating]
        self.players = list(indices)
        self._rollout.set_players(self.players)
