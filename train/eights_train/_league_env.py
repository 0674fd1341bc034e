"""The games that the learner learns from, as a VecEnv in which it may hold any number of a game's seats."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.random import Generator
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv

from eights_agents._bots import Bytes, prune_masks
from eights_agents._policy import Floats, Inputs, ModelConfig
from eights_env import Batch, Rules
from eights_env._access import states_of, step_unchecked
from eights_env._engine.api import ENDINGS, Records, kernel, nth_bit, pack_rules, popcount
from eights_env._support import InputError
from eights_env.cards import NUM_ACTIONS
from eights_train._critic_features import HIDDEN_WIDTH, fill_critic_features
from eights_train._league import League, Results
from eights_train._openings import UNSCRIPTED, follow_scripts, pick_depths
from eights_train._recipe import Stage

Vector = NDArray[np.int64]
Flags = NDArray[np.bool_]

# Each rollout is played in a few batches drawn from the mix, while the others wait. Stepping every rule set at
# once would spend its time in Python.
_BATCHES = 4
# Shares of the games that are too small to be worth a call of their own, and wait for the next.
_STRAGGLERS, _FEW_FORCED = 1 / 4, 1 / 16
_PATIENCE = 5000  # steps without a real choice, after which the rules must offer none


class Turns(NamedTuple):
    """The n games in which a learning seat has a real choice."""

    games: Vector
    seats: Vector
    inputs: Inputs
    critic_features: Floats  # (n, CRITIC_WIDTH)


class _Table(NamedTuple):
    """A batch of matches under one rule set. In each, the learner has one seat and one opponent has the rest."""

    batch: Batch
    packed: Records  # its rules, for kernels
    seats: Vector  # the learner's
    opponents: Vector  # indices into the league
    depths: Vector  # of scripted openings, for the learner's copies in the other seats


@kernel
def _add_outcome(
    paid: NDArray[np.float64], ended: Flags, endings: Bytes, rewards: Floats, done: Flags, counts: Vector
) -> None:
    for row in range(len(endings)):
        if endings[row]:
            counts[endings[row]] += 1
            done[row] = ended[row]
            for seat in range(paid.shape[1]):
                rewards[row, seat] += paid[row, seat]


@kernel
def _sort_turns(
    states: Records,
    seats: Vector,
    opponents: Vector,
    is_self: Flags,
    is_built_in: Flags,
    done: Flags,
    actions: Vector,
    movers: Vector,
) -> int:
    """Fill `actions` with the forced moves and `movers` with the opponents to ask, or -1. Count the former.

    A user's bot is asked even for a forced move, since it may remember what it sees.
    """
    forced = 0
    for row in range(len(states)):
        legal, opponent = states[row].legal, opponents[row]
        learns = states[row].current == seats[row] or is_self[opponent]
        actions[row] = movers[row] = -1
        if done[row]:
            continue
        if popcount(legal) == 1 and (learns or is_built_in[opponent]):
            actions[row] = nth_bit(legal, 0)
            forced += 1
        elif not learns:
            movers[row] = opponent
    return forced


class LeagueEnv(VecEnv):
    """Its observation is `Turns`, and `step` takes an action for each of those. It makes all other moves itself.

    Rewards are (games, seats), so that a seat hears of a loss that comes on another's move. `reset` takes up
    other tables of the stage's mix, and abandons no match.
    """

    render_mode = None

    def __init__(
        self, stage: Stage, config: ModelConfig, league: League, rng: Generator, shares: int = 1
    ) -> None:
        """It plays one of so many `shares` of the stage's games."""
        self._stage, self._features, self._league, self._rng = stage, config.features, league, rng
        self._mix = stage.table_mix()
        self._count = 1 if len(self._mix) == 1 else max(_BATCHES // shares, 2)
        self._size = stage.games // shares // self._count
        self._firsts = self._size * np.arange(self._count + 1)
        self._parts = [slice(first, first + self._size) for first in self._firsts[:-1].tolist()]
        self._most_seats = max(rules.players for rules in self._mix)
        self._tables: dict[tuple[Rules, int], _Table] = {}
        self._playing: list[_Table] = []
        self._idle = 0
        self._finished: list[tuple[Vector, Floats]] = []
        self._endings = np.zeros(len(ENDINGS), np.int64)
        positions = spaces.Box(-np.inf, np.inf, (self._features.POSITION_WIDTH,))
        super().__init__(self._count * self._size, positions, spaces.Discrete(NUM_ACTIONS))

    def reset(self) -> Any:
        tables = list(self._mix)
        # Evenly spaced, to follow the mix closely.
        points = (self._rng.random() + np.arange(self._count)) / self._count
        order = self._rng.permutation(len(tables))
        bounds = np.cumsum(np.array(list(self._mix.values()))[order])
        copies: Counter[Rules] = Counter()
        self._playing = []
        for index in order[np.searchsorted(bounds[:-1], points)]:
            rules = tables[index]
            copies[rules] += 1
            if (key := (rules, copies[rules])) not in self._tables:
                self._tables[key] = self._new_table(rules)
            self._playing.append(self._tables[key])
        return self._next_turns()

    def step_async(self, actions: Vector) -> None:
        self._actions[self._turns.games] = actions

    def step_wait(self) -> Any:
        """Play on until most games await the learner, so that each call of the network serves many.

        A game whose match ends waits for the next step, as a seat's rewards must not run into another match's.
        """
        rewards, done = np.zeros((self.num_envs, self._most_seats), np.float32), np.zeros(self.num_envs, bool)
        actions, movers = self._actions, np.empty(self.num_envs, np.int64)
        may_wait = 0.0  # at first none, or opponents who hold few games would never move
        while True:
            for table, part in zip(self._playing, self._parts, strict=True):
                self._play(table, actions[part], rewards[part], done[part], movers[part])
            if np.count_nonzero(movers >= 0) <= may_wait:
                break
            self._ask_opponents(movers, actions)
            may_wait = _STRAGGLERS * self.num_envs
        for table, part in zip(self._playing, self._parts, strict=True):
            self._reseat(table, rewards[part], done[part])
        rewards[self._turns.games, self._turns.seats] -= self._costs
        return self._next_turns(), rewards, done, []

    def take_results(self) -> Results:
        """What has ended since the last call."""
        nothing = np.empty(0, np.int64), np.empty(0, np.float32)
        opponents, rewards = map(np.concatenate, zip(nothing, *self._finished, strict=True))
        results = Results(
            opponents, rewards, self._endings[1:].sum(), self._endings[ENDINGS.index("stalled")]
        )
        self._finished, self._endings = [], np.zeros_like(self._endings)
        return results

    def _new_table(self, rules: Rules) -> _Table:
        size, rng, version = self._size, self._rng, self._features.OBSERVATION_VERSION
        batch = Batch(rules, size, int(rng.integers(2**63)), observation_version=version)
        for member in self._league.members:
            member.player.join(batch)
        batch.reset()  # so that a kept history starts at the deal
        return _Table(
            batch,
            pack_rules(rules),
            rng.integers(rules.players, size=size),
            self._league.pick(size, np.empty(0, np.int64)),
            pick_depths(size, self._stage.scripted_openings, rng),
        )

    def _next_turns(self) -> Turns:
        """A forced move costs no network call, and makes no sample."""
        current = self._joined([table.batch.current for table in self._playing])
        opponents = self._joined([table.opponents for table in self._playing])
        own_seat = current == self._joined([table.seats for table in self._playing])
        learns = self._league.is_self[opponents] | own_seat

        (games,) = learns.nonzero()
        seen, masks = self._observe(games)
        if self._stage.scripted_openings:
            depths = self._joined([table.depths for table in self._playing])
            follow_scripts(seen, masks, np.where(own_seat, UNSCRIPTED, depths)[games])
        allowed = prune_masks(masks, self._stage.only_when_stuck)
        self._actions = np.full(self.num_envs, -1)
        self._actions[games] = allowed.argmax(axis=1)
        (choices,) = (allowed.sum(axis=1, dtype=np.int8) > 1).nonzero()

        self._idle = 0 if choices.size else self._idle + 1
        if self._idle > _PATIENCE:
            raise InputError("there is nothing to learn: these rules never leave a player a choice")
        games, inputs = (
            games[choices],
            self._features.featurize(seen.take(choices, 0), allowed.take(choices, 0)),
        )
        critic_features = np.empty((len(games), self._features.CRITIC_WIDTH), np.float32)
        for table, rows, part in self._by_table(games):
            fill_critic_features(states_of(table.batch), table.packed, rows, critic_features[part])
        if critic_features.shape[1] > HIDDEN_WIDTH:
            critic_features[:, HIDDEN_WIDTH:] = self._league.critic_notes[opponents[games]]
        moves = self._joined([states_of(table.batch)["moves"] for table in self._playing])[games]
        factors = np.where(moves >= self._stage.long_hand, self._stage.long_hand_factor, 1)
        self._costs = self._league.costs[opponents[games]] * factors
        self._turns = Turns(games, current[games], inputs, critic_features)
        return self._turns

    def _ask_opponents(self, movers: Vector, actions: Vector) -> None:
        for index, member in enumerate(self._league.members):
            if not (games := (movers == index).nonzero()[0]).size:
                continue
            # A built-in bot keeps no memory, so one call can serve all the tables.
            if member.built_in and self._count > 1:
                actions[games] = member.player.moves_from(*self._observe(games))
                continue
            for table, rows, part in self._by_table(games):
                if rows.size:
                    actions[games[part]] = member.player.moves(table.batch, rows)

    def _play(self, table: _Table, actions: Vector, rewards: Floats, done: Flags, movers: Vector) -> None:
        """Take these actions, and most of the forced moves that follow. Leave the rest as `_sort_turns` does."""
        batch, league = table.batch, self._league
        seating = table.seats, table.opponents, league.is_self, league.is_built_in
        while True:
            outcome = *step_unchecked(batch, actions), batch.endings
            _add_outcome(*outcome, rewards, done, self._endings)
            if _sort_turns(states_of(batch), *seating, done, actions, movers) <= _FEW_FORCED * self._size:
                return

    def _reseat(self, table: _Table, rewards: Floats, done: Flags) -> None:
        if (ended := done.nonzero()[0]).size:
            seats = table.seats[ended]
            self._finished.append((table.opponents[ended], rewards[ended, seats]))
            table.seats[ended] = (seats + 1) % table.batch.rules.players
            table.opponents[ended] = self._league.pick(len(ended), table.opponents[~done])
            table.depths[ended] = pick_depths(len(ended), self._stage.scripted_openings, self._rng)

    def _observe(self, games: Vector) -> tuple[Bytes, Bytes]:
        parts = [table.batch.observe(rows) for table, rows, _ in self._by_table(games)]
        return self._joined([seen for seen, _ in parts]), self._joined([masks for _, masks in parts])

    def _by_table(self, games: Vector) -> Iterator[tuple[_Table, Vector, slice]]:
        """Each table, its rows among these sorted games, and where they stand in `games`."""
        cuts = games.searchsorted(self._firsts).tolist()
        for index, table in enumerate(self._playing):
            part = slice(cuts[index], cuts[index + 1])
            yield table, games[part] - index * self._size, part

    @staticmethod
    def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    # The rest of VecEnv. The games have no environment objects of their own.

    def close(self) -> None:
        pass

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        return [getattr(self, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs
