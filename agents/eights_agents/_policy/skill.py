"""A trained bot, weakened by a dial from 1 down to 0, where it plays as `random` does.

Drawing on purpose pays only when it is carried through, so the bot is sharp or careless for a whole hand. A
sharp hand is played at full strength. In a careless one it draws only when stuck, and its attention lapses on
some moves. Mixing whole hands keeps their length, and the results, between those of the two ways of playing.
"""

from dataclasses import replace
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eights_agents._bots.batched import Bytes
from eights_agents._policy.agent import PolicyAgent
from eights_agents._policy.inputs import Floats, Inputs
from eights_agents._policy.weights import Weights
from eights_env import View, observation
from eights_env._support import InputError, quoted

# What it keeps of a seat: the observation's two countdowns at its last move, and the hand's kind.
_SEAT = np.dtype([("moves_left", np.int32), ("hands_left", np.int32), ("sharp", np.bool_)])


def with_skill(weights: Weights, skill: object, name: str, seed: int | None = None) -> PolicyAgent:
    if isinstance(skill, bool) or not isinstance(skill, Real) or not 0 <= float(skill) <= 1:
        raise InputError(f"skill must be a number from 0 to 1, not {quoted(skill)}")
    if skill == 1:
        return PolicyAgent(weights, seed, name=name)
    return WeakenedAgent(weights, float(skill), seed, name=name)


class WeakenedAgent(PolicyAgent):
    """Plays each hand either at full strength or carelessly."""

    remembers = True  # which kind of hand each seat is playing

    def __init__(self, weights: Weights, skill: float, seed: int | None, *, name: str) -> None:
        self._sharp_share = skill**3  # one such hand can decide a match
        # The careless hands make up the rest of the skill.
        self._careless = _CarelessAgent(weights, (skill - self._sharp_share) / (1 - self._sharp_share), name)
        super().__init__(weights, seed, name=name)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._careless.reset(int(self._rng.integers(2**63)))
        self._seats = np.zeros(0, _SEAT)

    def act_batch(
        self,
        observations: ArrayLike,
        masks: ArrayLike,
        slots: NDArray[np.int64] | None = None,
        starts: NDArray[np.bool_] | None = None,
    ) -> NDArray[np.int64]:
        """Return (n,) actions. Without `slots`, each row is taken to go on from the same row of the last call."""
        obs, legal = self._checked(observations, masks)
        return self._choose_in(np.arange(len(legal)) if slots is None else slots, starts, obs, legal)

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> Floats:
        """Return (n, 59) the probability of each action, averaged over both kinds of hand."""
        sharp = super().probabilities(observations, masks)
        careless = self._careless.probabilities(observations, masks)
        return np.float32(self._sharp_share) * sharp + np.float32(1 - self._sharp_share) * careless

    def _choose_one(self, obs: Bytes, view: View) -> int:
        return int(self._choose_in(np.array([view.seat]), None, obs, view.action_mask[None])[0])

    def _choose_in(
        self, slots: NDArray[np.int64], starts: NDArray[np.bool_] | None, obs: Bytes, masks: Bytes
    ) -> NDArray[np.int64]:
        if (needed := slots.max(initial=-1) + 1) > len(self._seats):
            self._seats = np.concatenate([self._seats, np.zeros(needed, _SEAT)])
        seats = self._seats[slots]
        moves_left, hands_left = observation.read(obs, "moves_left"), observation.read(obs, "hands_left")
        dealt = (moves_left >= seats["moves_left"]) | (hands_left != seats["hands_left"])
        dealt = dealt if starts is None else dealt | starts
        seats["sharp"][dealt] = self._rng.random(np.count_nonzero(dealt)) < self._sharp_share
        seats["moves_left"], seats["hands_left"] = moves_left, hands_left
        self._seats[slots] = seats
        actions = np.empty(len(masks), np.int64)
        for rows, choose in ((seats["sharp"], self._choose), (~seats["sharp"], self._careless.choose)):
            if rows.any():
                actions[rows] = choose(obs[rows], masks[rows])
        return actions


class _CarelessAgent(PolicyAgent):
    """Plays the network's card on a share of moves. On the others it slips, most often to a close runner-up."""

    def __init__(self, weights: Weights, attention: float, name: str) -> None:
        networks = tuple(replace(network, only_when_stuck=True) for network in weights.networks)
        super().__init__(replace(weights, networks=networks), name=name)
        # A slip goes by the order of the logits, whose scale differs from one network to another.
        self._follows, self._step_down = np.float32(0.7 * attention), np.float32(1 - attention / 2)

    def choose(self, observations: Bytes, masks: Bytes) -> NDArray[np.int64]:
        return self._choose(observations, masks)

    def _softmax(self, inputs: Inputs, logits: Floats, temperature: float) -> Floats:
        owners, places = inputs.owners, np.empty(len(logits), np.float32)
        places[np.lexsort((-logits, owners))] = np.arange(len(logits)) - inputs.starts[owners]
        slips = inputs.softmax(places * np.log(self._step_down))
        return self._follows * inputs.softmax(logits, temperature) + (1 - self._follows) * slips
