"""The games that a stage learns from: a `Rollout` for each rule set in its mix, stepped as one."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots import Bytes, prune_masks
from eights_agents._policy import Floats, ModelConfig
from eights_env import Batch, Rules
from eights_env._access import states_of
from eights_env._engine.api import STALLED, Records, pack_rules
from eights_env._rollout import LEARNER, OVER, Rollout, Skip
from eights_env._support import InputError
from eights_train._critic_features import HIDDEN_WIDTH, fill_critic_features
from eights_train._openings import UNSCRIPTED, follow_scripts, pick_depths
from eights_train._pool import OpponentPool, Results
from eights_train._recipe import Stage

Vector = NDArray[np.int64]
Flags = NDArray[np.bool_]

# Each rollout is played at a few tables drawn from the mix, while the others wait. Stepping every rule set at
# once would spend its time in Python.
_TABLES = 4
_STRAGGLERS = 1 / 4  # the share of games that is too small to be worth asking their opponents again at once
_IDLE = 1 / 20  # the share of finished games that is too small to be worth dealing again yet
_SHORT_HAND = 200  # moves
_PATIENCE = 5000  # steps without a real choice, after which the rules must offer none


class Decisions(NamedTuple):
    """The n games in which a learning seat is to move."""

    games: Vector
    seats: Vector
    observations: Bytes  # (n, the layout's size)
    masks: Bytes  # (n, 59)
    has_choice: Flags  # false where a scripted opening leaves one action
    critic_features: Floats  # (n, CRITIC_WIDTH)


@dataclass
class _Table:
    """Matches under one rule set. In each, the learner has one seat, and one member of the pool has the rest."""

    rollout: Rollout
    packed: Records  # its rules, for kernels
    seats: Vector  # the learner's
    opponents: Vector  # indices into the pool
    depths: Vector  # of scripted openings, for the learner's copies in the other seats
    waiting: Vector  # the rows in which a learning seat is to move
    idle: Flags  # the rows whose match has been paid for, and that wait for another


def _with_short_hands(stage: Stage, pool: OpponentPool) -> dict[Rules, float]:
    """Return the stage's rule sets and their shares, with its `short_hands` where every opponent can play those."""
    mix: defaultdict[Rules, float] = defaultdict(float)
    for rules, share in stage.table_mix().items():
        short = rules.replace(max_moves=min(rules.max_moves, _SHORT_HAND))
        moved = stage.short_hands * all(player.can_play(short) for player in pool.players)
        mix[rules] += share * (1 - moved)
        mix[short] += share * moved
    return {rules: share for rules, share in mix.items() if share}


class Games:
    """Plays one of so many `shares` of the stage's games."""

    def __init__(
        self, stage: Stage, config: ModelConfig, pool: OpponentPool, rng: np.random.Generator, shares: int = 1
    ) -> None:
        self._stage, self._features, self._pool, self._rng = stage, config.features, pool, rng
        self._mix = _with_short_hands(stage, pool)
        self._count = 1 if len(self._mix) == 1 else max(_TABLES // shares, 2)
        self._size = stage.games // shares // self._count
        self._most_seats = max(rules.players for rules in self._mix)
        is_other = np.array([member.player is not None for member in pool.members])
        self._player_of = np.where(is_other, is_other.cumsum() - 1, LEARNER)  # by member
        self._tables: dict[tuple[Rules, int], _Table] = {}
        self._playing: list[_Table] = []
        self._steps_without_choice = 0
        self._results = Results(np.zeros((len(is_other), 3)))

    def reset(self) -> Decisions:
        """Take up other tables of the mix, abandoning no match, and return their decisions."""
        rule_sets = list(self._mix)
        # Evenly spaced, to follow the mix closely.
        points = (self._rng.random() + np.arange(self._count)) / self._count
        order = self._rng.permutation(len(rule_sets))
        bounds = np.cumsum(np.array(list(self._mix.values()))[order])
        copies: Counter[Rules] = Counter()
        self._playing = []
        for index in order[np.searchsorted(bounds[:-1], points)]:
            rules = rule_sets[index]
            copies[rules] += 1
            if (key := (rules, copies[rules])) not in self._tables:
                self._tables[key] = self._new_table(rules)
            self._playing.append(self._tables[key])
            self._tables[key].rollout.set_players(self._pool.players)  # a snapshot may be new
        return self._decisions()

    def step(self, actions: Vector) -> tuple[Decisions, Floats, Flags]:
        """Take an action for each decision. Return the next decisions, `rewards` (games, seats) and `done` (games,).

        Every seat's reward is given, so that a seat hears of a loss that comes on another's move.
        """
        rewards = np.zeros((self._count, self._size, self._most_seats), np.float32)
        done = np.zeros((self._count, self._size), bool)
        for table, paid, ended in zip(self._playing, rewards, done, strict=True):
            rollout, rows = table.rollout, table.waiting
            own, actions = actions[: len(rows)], actions[len(rows) :]
            if self._stage.decision_costs:
                states = states_of(rollout.batch)
                factors = np.where(
                    states["moves"][rows] >= self._stage.long_hand, self._stage.long_hand_factor, 1
                )
                paid[rows, states["current"][rows]] -= self._pool.costs[table.opponents[rows]] * factors
            table.waiting = rollout.play(rows, own, _STRAGGLERS * self._size)
            is_over = rollout.movers == OVER
            ended[:], table.idle = is_over & ~table.idle, is_over
            new = ended.nonzero()[0]
            paid[new, : rollout.rewards.shape[1]] += rollout.rewards[new]  # only a match's end pays
            if len(over := is_over.nonzero()[0]) > _IDLE * self._size:
                self._record(table, over)
                self._start(table, over, table.opponents[~is_over])
        return self._decisions(), rewards.reshape(-1, self._most_seats), done.ravel()

    def take_results(self) -> Results:
        """Return what has ended since the last call."""
        results, self._results = self._results, Results(np.zeros_like(self._results.by_opponent))
        return results

    def _new_table(self, rules: Rules) -> _Table:
        batch = Batch(rules, self._size, 0, observation_version=self._features.OBSERVATION_VERSION)
        skip = Skip.ONLY_CARD if self._stage.only_when_stuck else Skip.CALLS
        rollout = Rollout(batch, self._pool.players, skip, skip_players=True)
        rows, seats = np.arange(self._size), self._rng.integers(rules.players, size=self._size)
        table = _Table(
            rollout, pack_rules(rules), seats, np.zeros_like(rows), np.zeros_like(rows), rows[:0], rows < 0
        )
        self._start(table, rows, rows[:0])
        table.waiting = rollout.play()
        return table

    def _start(self, table: _Table, rows: Vector, seated: Vector) -> None:
        """Deal new matches in these rows, with the learner one seat on. `seated` are the other rows' opponents."""
        players, table.idle[rows] = table.rollout.batch.rules.players, False
        table.seats[rows] = seats = (table.seats[rows] + 1) % players
        table.opponents[rows] = opponents = self._pool.pick(len(rows), seated)
        table.depths[rows] = pick_depths(len(rows), self._stage.scripted_openings, self._rng)
        seating = np.where(np.arange(players) == seats[:, None], LEARNER, self._player_of[opponents, None])
        table.rollout.start(rows, self._rng.bit_generator.random_raw(len(rows)), seating)

    def _record(self, table: _Table, rows: Vector) -> None:
        rewards, endings = table.rollout.rewards[rows, table.seats[rows]], table.rollout.endings[rows]
        totals = self._results.by_opponent
        for column, weights in enumerate([None, rewards, np.maximum(rewards, 0)]):
            totals[:, column] += np.bincount(table.opponents[rows], weights, len(totals))
        self._results.hands += int(endings.sum())
        self._results.stalled += int(endings[:, STALLED].sum())

    def _decisions(self) -> Decisions:
        parts = [self._decisions_at(table, index * self._size) for index, table in enumerate(self._playing)]
        decisions = Decisions(*map(np.concatenate, zip(*parts, strict=True))) if parts[1:] else parts[0]
        self._steps_without_choice = 0 if len(decisions.games) else self._steps_without_choice + 1
        if self._steps_without_choice > _PATIENCE:
            raise InputError("there is nothing to learn: these rules never leave a player a choice")
        return decisions

    def _decisions_at(self, table: _Table, first_game: int) -> Decisions:
        batch, rows = table.rollout.batch, table.waiting
        (observations, masks), seats = batch.observe(rows), states_of(batch)["current"][rows].astype(np.int64)
        if self._stage.only_when_stuck:
            masks = prune_masks(masks, only_when_stuck=True)
        has_choice = np.ones(len(rows), bool)
        if self._stage.scripted_openings:
            follow_scripts(
                observations, masks, np.where(seats == table.seats[rows], UNSCRIPTED, table.depths[rows])
            )
            has_choice = masks.sum(axis=1) > 1
        critic_features = np.empty((len(rows), self._features.CRITIC_WIDTH), np.float32)
        fill_critic_features(states_of(batch), table.packed, rows, critic_features)
        if critic_features.shape[1] > HIDDEN_WIDTH:
            critic_features[:, HIDDEN_WIDTH:] = self._pool.critic_features[table.opponents[rows]]
        return Decisions(first_game + rows, seats, observations, masks, has_choice, critic_features)
