"""Playing the games that the learner learns from. Forced moves cost no network call and make no sample."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from eights_agents._bots import Bytes, sensible
from eights_agents._policy import Tensors
from eights_env import Batch, Rules, observation
from eights_env._access import states_of
from eights_env._engine.api import pack_rules
from eights_env._rules import MAX_PLAYERS
from eights_env._support import InputError
from eights_env.cards import NUM_ACTIONS
from eights_train._critic_features import fill_critic_features
from eights_train._league import League, Member
from eights_train._openings import UNSCRIPTED, follow_scripts, pick_depths
from eights_train._recipe import DESIGN, Stage
from eights_train._rollout import Rollout, RolloutBuilder, Vector

# Each rollout is played in a few batches drawn from the mix, while the others wait. Stepping every rule set at
# once would spend its time in Python.
_BATCHES = 4
_PATIENCE = 5000  # steps without a real choice, after which the rules must offer none
_Results = tuple[Vector, NDArray[np.float64]]  # of finished matches: the opponent, and the learner's reward


class _SeatedBatch:
    """A batch of matches under one rule set. In each, the learner has one seat and one opponent has the rest."""

    def __init__(self, rules: Rules, size: int, league: League, scripted: float, rng: Generator) -> None:
        self.batch = Batch(rules, size, int(rng.integers(2**63)))
        self.seats = rng.integers(rules.players, size=size)
        self.opponents = league.pick(size, np.empty(0, np.int64))
        self.depths = pick_depths(size, scripted, rng)  # for the learner's copies in the other seats


class SelfPlay:
    def __init__(self, stage: Stage, league: League, rng: Generator) -> None:
        self._stage, self._league, self._rng = stage, league, rng
        self._mix = stage.table_mix()
        count = 1 if len(self._mix) == 1 else _BATCHES
        self._size = stage.games // count
        self._parts = [slice(index * self._size, (index + 1) * self._size) for index in range(count)]
        self._waiting: dict[tuple[Rules, int], _SeatedBatch] = {}
        self._playing: list[_SeatedBatch] = []
        self._seen = np.empty((count * self._size, observation.SIZE), np.int8)
        self._masks = np.empty((count * self._size, NUM_ACTIONS), np.int8)
        self.stalled = 0.0  # the share of the last rollout's hands

    def collect(self, tensors: Tensors) -> Rollout:
        """Play until the learner, with these weights, has made a rollout's worth of decisions."""
        self._choose_batches()
        builder = RolloutBuilder(len(self._seen) * MAX_PLAYERS, self._stage.rollout + len(self._seen))
        results: list[_Results] = []
        endings, idle = np.zeros(5), 0
        while builder.size < self._stage.rollout:
            before = builder.size
            results += self._step(self._decide(tensors, builder), builder)
            for seated in self._playing:
                endings += np.bincount(seated.batch.endings, minlength=5)
            idle = idle + 1 if builder.size == before else 0
            if idle > _PATIENCE:
                raise InputError("there is nothing to learn: these rules never leave a player a choice")
        if results:
            self._league.note(*map(np.concatenate, zip(*results, strict=True)))
        self.stalled = endings[3] / max(endings[1:].sum(), 1)
        return builder.finish(self._stage.discount, self._stage.impatience, self._stage.gae_lambda)

    def _choose_batches(self) -> None:
        tables, count = list(self._mix), len(self._parts)
        points = (self._rng.random() + np.arange(count)) / count  # evenly spaced, to follow the mix closely
        order = self._rng.permutation(len(tables))
        bounds = np.cumsum(np.array(list(self._mix.values()))[order])
        copies: Counter[Rules] = Counter()
        self._playing, scripted = [], self._stage.scripted_openings
        for index in order[np.searchsorted(bounds[:-1], points)]:
            rules = tables[index]
            copies[rules] += 1
            if (key := (rules, copies[rules])) not in self._waiting:
                self._waiting[key] = _SeatedBatch(rules, self._size, self._league, scripted, self._rng)
            self._playing.append(self._waiting[key])

    def _decide(self, tensors: Tensors, builder: RolloutBuilder) -> Vector:
        seen, masks = self._seen, self._masks
        for seated, part in zip(self._playing, self._parts, strict=True):
            seated.batch.observe(out=(seen[part], masks[part]))
        current = np.concatenate([seated.batch.current for seated in self._playing])
        opponents = np.concatenate([seated.opponents for seated in self._playing])
        own_seat = current == np.concatenate([seated.seats for seated in self._playing])
        learns = self._league.is_self[opponents] | own_seat

        actions = np.empty(len(seen), np.int64)
        movers = np.where(learns, -1, opponents)
        for index, member in enumerate(self._league.members):
            if (rows := np.flatnonzero(movers == index)).size:
                actions[rows] = self._opponent_moves(member, rows)

        if self._stage.scripted_openings:
            depths = np.concatenate([seated.depths for seated in self._playing])
            follow_scripts(seen, masks, np.where(learns & ~own_seat, depths, UNSCRIPTED))
        rows = np.flatnonzero(learns)
        allowed = sensible(masks[rows], self._stage.only_when_stuck)
        actions[rows] = allowed.argmax(axis=1)
        is_open = np.count_nonzero(allowed, axis=1) > 1
        if (rows := rows[is_open]).size:
            actions[rows] = self._learner_moves(tensors, rows, allowed[is_open], current[rows], builder)
        return actions

    def _opponent_moves(self, member: Member, rows: Vector) -> Vector:
        """(rows,) legal actions, from one call for all the batches."""
        player, (indices, own) = member.player, np.divmod(rows, self._size)
        if not player.batched:
            games = (self._playing[index].batch.game(row) for index, row in zip(indices, own, strict=True))
            return np.array([player.move(game.view()) for game in games])
        return player.moves_from(self._seen[rows], self._masks[rows])

    def _learner_moves(
        self, tensors: Tensors, rows: Vector, allowed: Bytes, seats: Vector, builder: RolloutBuilder
    ) -> Vector:
        features, network = DESIGN.features, DESIGN.network
        inputs = features.describe(self._seen[rows], allowed)
        encoded = network.encode(tensors, inputs.positions)
        probs = inputs.softmax(network.logits(tensors, encoded, inputs))
        chosen = inputs.sample(probs, self._rng)

        critic_features = np.empty((len(rows), features.CRITIC_WIDTH), np.float32)
        for seated, part in zip(self._playing, self._parts, strict=True):
            here = slice(*np.searchsorted(rows, (part.start, part.stop)))
            states, rules = states_of(seated.batch), pack_rules(seated.batch.rules)
            fill_critic_features(states, rules, rows[here] - part.start, critic_features[here])
        log_probs, values = np.log(probs[chosen] + 1e-30), network.value(tensors, encoded, critic_features)
        slots = rows * MAX_PLAYERS + seats
        builder.add(slots, inputs, critic_features, chosen - inputs.starts, log_probs, values)
        return inputs.actions[chosen]

    def _step(self, actions: Vector, builder: RolloutBuilder) -> Iterator[_Results]:
        for seated, part in zip(self._playing, self._parts, strict=True):
            rewards, done = seated.batch.step(actions[part])
            if (ended := np.flatnonzero(done)).size:
                players = seated.batch.rules.players
                slots = (ended[:, None] + part.start) * MAX_PLAYERS + np.arange(players)
                builder.end_matches(slots.ravel(), rewards[ended].ravel())
                yield seated.opponents[ended], rewards[ended, seated.seats[ended]]
                seated.seats[ended] = (seated.seats[ended] + 1) % players
                seated.opponents[ended] = self._league.pick(len(ended), seated.opponents[~done])
                seated.depths[ended] = pick_depths(len(ended), self._stage.scripted_openings, self._rng)
