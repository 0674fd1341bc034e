"""The rows of a dataset, from play or from records.

Agents first play thousands of matches side by side, of which only the choices are kept. A few matches at a time
are then replayed for their observations, so memory does not grow with the size of the dataset.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_agents._exact.asking import ask_each, probabilities_of_rows, probabilities_of_view, stating_method
from eights_agents._llm import ModelPlayer
from eights_agents._policy import PolicyAgent
from eights_env import Batch, Rules, observation
from eights_env._access import states_of
from eights_env._agent import Player
from eights_env._rollout import Rollout
from eights_env._support import InputError, hashed_seed
from eights_env.cards import NUM_ACTIONS, NUM_CARDS, PASS
from eights_env.records import Record

Vector = NDArray[np.int64]

_GROUP_ROWS = 65_536  # in memory at once, with their observations
_MOST_CHOICES = 2_000_000  # in memory at once, without
_FIRST_MATCHES, _MOST_MATCHES, _MOST_UNBATCHED = 16, 4096, 64  # side by side
_HAND = observation.SLICES["hand"]


class RowGroup:
    """Some whole matches, to be filled in. Each has its decisions in order, and then a closing row for each seat."""

    def __init__(self, rules: Rules, first: int, lengths: Vector, names: NDArray[Any], hidden: bool) -> None:
        """`first` numbers the first match, `lengths` (matches,) counts decisions, and `names` is (matches, seats)."""
        sizes, self._first, self._names = lengths + rules.players, first, names
        self.starts, total = sizes.cumsum() - sizes, int(sizes.sum())
        self._matches = np.repeat(np.arange(len(sizes)), sizes)
        self.seats = np.zeros(total, np.int64)
        self.actions = np.full(total, PASS)
        self.probabilities = np.full(total, np.nan, np.float32)
        self.earned = np.zeros(total)  # by the seat, in the match so far
        self.observations = np.zeros((total, observation.layout_for(rules).size), np.int8)
        self.masks = np.zeros((total, NUM_ACTIONS), np.int8)
        self.hands = np.zeros((total, rules.players * hidden, NUM_CARDS), np.int8)

    def columns(self) -> dict[str, NDArray[Any]]:
        """Return the table's columns. A closing row stays, as a forced pass, only if its seat never moved."""
        # Each seat's rows in turn, ending with its closing row.
        order = np.lexsort((self.seats, self._matches))
        closing = np.count_nonzero(self.masks, axis=1) == 0
        opening = np.roll(closing[order], 1)
        earned = np.where(opening & ~closing[order], 0, self.earned[order])
        reward, last, kept = np.empty(len(order)), np.empty_like(closing), np.empty_like(closing)
        reward[order] = np.where(closing[order], earned, np.roll(earned, -1) - earned)
        last[order], kept[order] = closing[order] | np.roll(closing[order], -1), opening | ~closing[order]
        self.masks[closing, PASS] = 1
        forced = np.count_nonzero(self.masks, axis=1) == 1
        columns = {
            "match": self._first + self._matches,
            "seat": self.seats,
            "agent": self._names[self._matches, self.seats],
            "action": self.actions,
            "probability": np.where(forced, 1, self.probabilities),
            "reward": reward,
            "forced": forced,
            "last": last,
            "observation": self.observations,
            "mask": self.masks,
            **({"hands": self.hands.reshape(len(order), -1)} if self.hands.size else {}),
        }
        return {name: values[kept] for name, values in columns.items()}


class _MoveLog(NamedTuple):
    """Some matches, as their deals and the real choices in them."""

    seeds: NDArray[np.uint64]  # (matches,)
    names: NDArray[Any]  # (matches, seats)
    lengths: Vector  # (matches,) with forced moves
    starts: Vector  # (matches,) of each one's choices, in the next two
    actions: Vector
    probabilities: NDArray[np.float32]


def played_rows(
    players: Sequence[Player], rules: Rules, decisions: int, seed: int, reward: str, hidden: bool
) -> Iterator[RowGroup]:
    """Yield matches in the order of their deals, which favours no length, until they hold `decisions` decisions."""
    declared = [player.declared for player in players]
    most = min(
        _MOST_MATCHES if own.batched else _MOST_UNBATCHED if own.side_by_side else 1 for own in declared
    )
    # Matches beyond those needed are thrown away, and a language model's cost money.
    size = 1 if any(isinstance(player, ModelPlayer) for player in players) else _FIRST_MATCHES
    rng, matches, done = np.random.default_rng(seed), 0, 0
    while done < decisions:
        played = _play(players, rules, min(size, most), rng)
        before = played.lengths.cumsum() - played.lengths
        groups = before[done + before < decisions] // _GROUP_ROWS
        for group in np.unique(groups):
            (own,) = (groups == group).nonzero()
            yield _replay(played, own, matches, rules, reward, hidden)
            matches, done = matches + len(own), done + int(played.lengths[own].sum())
        size = math.ceil(min(1.1 * (decisions - done), _MOST_CHOICES) * matches / done)


def _play(players: Sequence[Player], rules: Rules, size: int, rng: np.random.Generator) -> _MoveLog:
    seeds, everyone = rng.integers(2**63, size=size, dtype=np.uint64), np.arange(size)
    seating = rng.random((size, len(players))).argsort(axis=1)[:, : rules.players].copy()
    for index, player in enumerate(players):
        player.reset(hashed_seed(seeds[0], index))
    rollout = Rollout(Batch(rules, size, 0, autoreset=False), players, skip_players=True, counts=True)
    methods = [
        None if each.declared.remembers else ask_each(each, stating_method, [None])[0] for each in players
    ]
    log = [np.empty((3, 0), np.float32)]  # the rows, actions and probabilities of the real choices

    def ask(index: int, rows: Vector) -> Vector:
        player, method, legal = players[index], methods[index], states_of(rollout.batch)["legal"][rows]
        weights = _weights(rollout, player, method, rows)
        totals = weights.cumsum(axis=1)
        if type(player.agent) is PolicyAgent:  # it samples these, so its network need not run again
            actions: Vector = (totals > rng.random((len(rows), 1)) * totals[:, -1:]).argmax(axis=1)
        else:
            actions = rollout.ask(index, rows)
        chances = weights[np.arange(len(rows)), actions] / totals[:, -1]
        log.append(np.array([rows, actions, chances], np.float32)[:, legal & legal - 1 != 0])
        return actions

    rollout.start(everyone, seeds, seating)
    rollout.play(ask=ask)
    for player in players:
        player.reset(0)  # which lets go of these matches' instances
    choices = np.concatenate(log, axis=1)
    rows, actions, chances = choices[:, choices[0].argsort(kind="stable")]
    names = np.array([player.name for player in players], object)[seating]
    lengths = rollout.counts[:, 0].sum(axis=1, dtype=np.int64)
    return _MoveLog(seeds, names, lengths, rows.searchsorted(everyone), actions.astype(np.int64), chances)


def _weights(rollout: Rollout, player: Player, method: str | None, rows: Vector) -> NDArray[np.float64]:
    """Return (rows, 59) the probabilities that a player's `method` states, or NaN if it has none."""
    if method is None:
        return np.full((len(rows), NUM_ACTIONS), np.nan)
    observations, masks = rollout.batch.observe(rows)
    if method == "probabilities":
        arguments = observations, masks, rollout.context(player, rows)
        parts = ask_each(player, probabilities_of_rows, [arguments])
    else:
        parts = ask_each(player, probabilities_of_view, [[rollout.view(row)] for row in rows.tolist()])
    weights = np.zeros(masks.shape)
    weights[masks != 0] = np.concatenate(parts)
    return weights


def _replay(played: _MoveLog, own: Vector, first: int, rules: Rules, reward: str, hidden: bool) -> RowGroup:
    """Return the rows of the matches `own`, which are numbered from `first`."""
    lengths, choices = played.lengths[own], played.starts[own]
    rows = RowGroup(rules, first, lengths, played.names[own], hidden)
    earned = np.zeros((len(own), rules.players))
    batch = Batch(rules, len(own), 0, reward=reward, autoreset=False)
    batch.reset(seeds=played.seeds[own])

    def observe(live: Vector, seats: Vector, at: Vector) -> None:
        rows.observations[at], rows.masks[at] = batch.observe(live, seats)
        rows.seats[at], rows.earned[at] = seats, earned[live, seats]
        for seat in range(rules.players * hidden):
            rows.hands[at, seat] = batch.observe(live, seat)[0][:, _HAND]

    for move in range(lengths.max()):
        (live,), legal = (lengths > move).nonzero(), states_of(batch)["legal"]
        observe(live, batch.current[live], rows.starts[live] + move)
        actions = np.frexp(legal)[1].astype(np.int64) - 1  # the forced move, or -1 where the match is over
        (real,) = (legal & legal - 1).nonzero()
        actions[real] = played.actions[choices[real]]
        rows.probabilities[rows.starts[real] + move] = played.probabilities[choices[real]]
        rows.actions[rows.starts[live] + move] = actions[live]
        choices[real] += 1
        earned += batch.step(actions)[0]
    for seat in range(rules.players):
        observe(np.arange(len(own)), np.full(len(own), seat), rows.starts + lengths + seat)
    return rows


def recorded_rows(records: Iterable[Record], rules: Rules, reward: str, hidden: bool) -> Iterator[RowGroup]:
    """Yield the rows of finished records, a group of matches at a time."""
    group, size, first = list[Record](), 0, 0
    for record in itertools.chain(records, [None]):
        if record and record.rules != rules:
            raise InputError(f"a dataset has one set of rules, but match {first + len(group) + 1} has others")
        if group and (record is None or size >= _GROUP_ROWS):
            yield _from_records(group, first, reward, hidden)
            group, size, first = [], 0, first + len(group)
        if record:
            group.append(record)
            size += sum(record.hand_lengths)


def _from_records(records: Sequence[Record], first: int, reward: str, hidden: bool) -> RowGroup:
    rules, samples = records[0].rules, [record.arrays() for record in records]
    lengths, names = np.array([len(each.actions) for each in samples]), [each.players for each in records]
    rows = RowGroup(rules, first, lengths, np.array(names, object), hidden)
    for record, own, start, end in zip(records, samples, rows.starts, rows.starts + lengths, strict=True):
        rows.observations[start:end], rows.masks[start:end], rows.actions[start:end], _ = own
        earned = np.zeros(rules.players)
        for at, game in enumerate(record.replay(copy=False), start):
            earned += game.rewards(reward)
            at = min(at, end)  # a forfeit is no decision, so the closing rows replace its row
            for row, seat in enumerate(range(rules.players) if game.done else [game.current], at):
                rows.seats[row], rows.earned[row] = seat, earned[seat]
                if game.done:
                    rows.observations[row] = game.view(seat).observation
                if hidden:
                    rows.hands[row] = [np.bincount(hand, minlength=NUM_CARDS) for hand in game.hands]
    return rows
