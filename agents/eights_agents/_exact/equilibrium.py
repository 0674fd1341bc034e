"""A solved game's strategy as an agent, and its file."""

import hashlib
import os
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eights_agents._bots.batched import Bytes
from eights_agents._exact.tree import SEATS, Floats, SequenceForm, Vector, runs, shares, starts_of
from eights_agents._policy.container import Container
from eights_env import Rules, View, observation
from eights_env._agent import check_only_rules, require_turn
from eights_env._rules import stored_fields
from eights_env._support import InputError, check_writable, seed_or_random
from eights_env.history import FIELDS, MAX_LENGTH, from_view

FORMAT_VERSION = 1
FILE = Container("eights_equilibrium", {"version": (FORMAT_VERSION,)}, "; make it again with `eights solve`")
_DTYPES = {"keys": "int64", "counts": "uint8", "probabilities": "float32"}

# The parts of an observation that a typed position fixes. Files depend on this list.
_POSITION = ("hand", "discards", "top_rank", "top_suit", "suit", "hand_sizes", "stock_size", "penalty")
_POSITION_COLUMNS = np.r_[tuple(observation.SLICES[name] for name in _POSITION)]


class Equilibrium:
    """Looks up each move by its observation and the hand's events, under the rules that were solved.

    Where those events are unknown, as in a typed position, it plays its average over the states with the same
    cards on the table; in a position that no deal leads to, any legal action.
    """

    def __init__(self, rules: Rules, history: int, table: dict[str, NDArray[Any]], name: str) -> None:
        self.only_rules, self.history, self._table, self._name = rules, history, table, name
        self._layout = observation.layout_for(rules)
        self.observation_version = self._layout.version
        self._observed_rules = self._layout.blank(rules)[observation.RULES_PART]
        self._starts = starts_of(table["counts"].astype(np.int64))
        self.reset()

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        table, note = FILE.load(path)
        if {name: tensor.dtype.name for name, tensor in table.items()} != _DTYPES:
            raise InputError(f"{path} is damaged (it has other tensors){FILE.remedy}")
        return cls(Rules(**note["rules"]), note["history"], dict(table), os.fspath(path))

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        note = {"version": FORMAT_VERSION, "rules": stored_fields(self.only_rules), "history": self.history}
        FILE.save(check_writable(path, overwrite), self._table, note)

    def reset(self, seed: int | None = None) -> None:
        self._rng = np.random.default_rng(seed_or_random(seed))

    def act(self, view: View) -> int:
        require_turn(view)
        obs = view.observation[None], view.action_mask[None], from_view(view, self.history)[None]
        return int(self.act_batch(*obs)[0])

    def act_batch(self, observations: ArrayLike, masks: ArrayLike, history: ArrayLike) -> Vector:
        """Return (n,) actions, with -1 where none is legal."""
        running = self.probabilities(observations, masks, history).cumsum(axis=1)
        totals = running[:, -1:]
        chosen = (running > self._rng.random(totals.shape) * totals).argmax(axis=1)
        return np.where(totals[:, 0] > 0, chosen, -1)

    def probabilities(self, observations: ArrayLike, masks: ArrayLike, history: ArrayLike) -> Floats:
        """Return (n, 59) the probability of each action. `history` is (n, self.history, fields)."""
        obs, legal = observation.checked_batch(observations, masks)
        obs, events = self._layout.converted(obs, self._name), np.asarray(history, np.int8)
        if events.shape != (shape := (len(obs), self.history, len(FIELDS))):
            raise InputError(f"{self._name} needs a history of shape {shape}, not {events.shape}")
        for other in obs[(obs[:, observation.RULES_PART] != self._observed_rules).any(axis=1)][:1]:
            check_only_rules(self.only_rules, observation.read_rules(other), self._name)
        counts = np.count_nonzero(legal, axis=1)
        result: Floats = (legal != 0) / np.maximum(counts, 1)[:, None]
        (rows,) = (counts > 1).nonzero()
        rows = self._fill(result, rows, _state_keys(obs[rows], legal[rows], events[rows]), counts)
        self._fill(result, rows, _position_keys(obs[rows], legal[rows]), counts)
        return result

    def _fill(self, result: Floats, rows: Vector, keys: Vector, counts: Vector) -> Vector:
        """Overwrite the legal actions of the rows whose keys are in the table, and return the other rows."""
        known = self._table["keys"]
        at = known.searchsorted(keys)
        found = at < len(known)
        found[found] = known[at[found]] == keys[found]
        hits = rows[found]
        within, actions = result[hits].nonzero()
        result[hits[within], actions] = self._table["probabilities"][
            runs(self._starts[at[found]], counts[hits])
        ]
        return rows[~found]


def equilibrium_from(form: SequenceForm, strategies: list[Floats]) -> Equilibrium:
    """Tabulate both seats' strategies. States that share a key are averaged by how often they arise.

    Events do not say which cards a penalty brought, so a few states share even the full key. The opponent cannot
    tell them apart and they have the same future, so the average is no more exploitable.
    """
    history = min(form.longest + 1, MAX_LENGTH)
    nothing = np.empty(0, np.int64)
    keys, counts, weights = [nothing], [nothing], [np.empty(0)]
    for seat in SEATS:
        plan = form.plan(seat, strategies[seat])
        for layer in form.layers[seat]:
            by_state, by_position = [], []
            for _, replays in form.replays(layer, np.arange(len(layer.counts)), history):
                batch = replays().finished().batch
                obs, masks = batch.observe()
                by_state.append(_state_keys(obs, masks, batch.history()))
                by_position.append(_position_keys(obs, masks))
            keys += by_state + by_position
            counts += [layer.counts] * 2
            weights += [plan[layer.sequences] * layer.chance.repeat(layer.counts)] * 2
    table = _averaged(np.concatenate(keys), np.concatenate(counts), np.concatenate(weights))
    return Equilibrium(form.rules, history, table, "the equilibrium")


def _averaged(keys: Vector, counts: Vector, weights: Floats) -> dict[str, NDArray[Any]]:
    """Return sorted keys (n,) int64, their counts (n,) uint8 of legal actions, and float32 probabilities."""
    distinct, examples, entry = np.unique(keys, return_index=True, return_inverse=True)
    own = counts[examples]
    totals = np.bincount(runs(starts_of(own)[entry], counts), weights).astype(np.float64)
    return {
        "keys": distinct,
        "counts": own.astype(np.uint8),
        "probabilities": shares(totals, own).astype(np.float32),
    }


def _state_keys(obs: Bytes, masks: Bytes, events: Bytes) -> Vector:
    flat = events.reshape(len(events), events.shape[1] * events.shape[2])
    return _digests(obs[:, : observation.RULES_PART.start], masks, flat)


def _position_keys(obs: Bytes, masks: Bytes) -> Vector:
    return _digests(obs[:, _POSITION_COLUMNS], masks)


def _digests(*parts: Bytes) -> Vector:
    rows = np.ascontiguousarray(np.hstack(parts))
    return np.frombuffer(b"".join(hashlib.blake2b(row, digest_size=8).digest() for row in rows), "<i8")
