"""Reading an agent's strategy, by asking it in every information state that its own play can reach."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_agents._exact.memory import remembers
from eights_agents._exact.tree import SEATS, Floats, SequenceForm, Vector
from eights_env import View, observation
from eights_env._access import Replay
from eights_env._agent import BotFault, Player, action_id, illegal, states_probabilities
from eights_env._support import hashed_seed
from eights_env.cards import NUM_ACTIONS

Replays = Callable[[], Replay]
# Gives (parts, states, NUM_ACTIONS) weights, and the replay at its end.
Question = Callable[[Replays], tuple[Floats, Replay]]

HALVES = 2


def weights_from(form: SequenceForm, player: Player, question: Question, parts: int) -> list[Floats]:
    """For each seat, (parts, sequences) weights. They are zero in the states that the agent never reaches."""
    history = player.needs.history if player.batched else 0
    found = []
    for seat in SEATS:
        weights = np.zeros((parts, form.sizes[seat]))
        weights[:, 0] = 1
        for layer in form.layers[seat]:
            reached = np.flatnonzero(weights[:, layer.parents].sum(axis=0))
            for sequences, replays in form.replays(layer, reached, history):
                answers, replay = question(replays)
                weights[:, sequences] = answers[:, replay.legal]
        found.append(weights)
    return found


def stated_probabilities(player: Player) -> Question | None:
    """None if the agent states none that hold whatever it was asked before."""
    agent = player.agent
    if remembers(player):
        return None
    if callable(getattr(agent, "action_probabilities", None)):
        return lambda replays: _checked(player, _from_views, replays().finished())
    if states_probabilities(agent):
        return lambda replays: _checked(player, _from_observations, replays().finished())
    return None


def _checked(
    player: Player, read: Callable[[Player, Replay], Floats], replay: Replay
) -> tuple[Floats, Replay]:
    weights, legal = player.call(read, player, replay), replay.legal
    if weights.shape != legal.shape:
        raise BotFault(
            f"gave probabilities of shape {weights.shape}, not {legal.shape}", "illegal", player.name
        )
    weights = np.where(legal, weights, 0.0)
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any(axis=1).all()):
        raise BotFault(
            "gave probabilities that are no distribution over the legal moves", "illegal", player.name
        )
    return weights[None], replay


def _from_observations(player: Player, replay: Replay) -> Floats:
    seen, masks = replay.batch.observe()
    seen = player.observed(seen)
    told = {"history": replay.batch.history()} if "history" in player.needs.keywords else {}
    given = player.agent.probabilities(
        observation.scaled(seen) if player.needs.scaled else seen, masks, **told
    )
    return np.asarray(given, np.float64)


def _from_views(player: Player, replay: Replay) -> Floats:
    weights = np.zeros(replay.legal.shape)
    for row, view in enumerate(replay.views(replay.rows)):
        given: Mapping[Any, float] = player.agent.action_probabilities(player.readable(view))
        for choice, probability in given.items():
            if (action := action_id(choice)) not in view.legal_actions and probability:
                raise illegal(action, view.legal_actions)
            weights[row, action] = probability
    return weights


class Choices:
    """A question that counts the agent's choices, in two independent halves of `samples`.

    An agent that remembers is first taken through its earlier turns of the hand. A try in which it chose
    otherwise there does not lead to the state, so counts only if no try does.
    """

    def __init__(self, player: Player, samples: int, seed: int) -> None:
        self._player, self._samples, self._seed, self._resets = player, samples, seed, 0

    def __call__(self, replays: Replays) -> tuple[Floats, Replay]:
        replay = replays()
        attempt = self._batched(replay, replays) if self._player.batched else self._one_by_one(replay)
        counts = np.zeros((2, HALVES, replay.batch.size, NUM_ACTIONS))  # of strays, and of the rest
        for sample in range(self._samples):
            actions, on_course = attempt()
            counts[on_course.astype(np.int64), sample % HALVES, replay.rows, actions] += 1
        strays, rest = counts
        return np.where(rest.sum(axis=(0, 2))[:, None] > 0, rest, strays), replay

    def _reset(self) -> None:
        self._resets += 1
        self._player.reset(hashed_seed(self._seed, self._resets))

    def _batched(self, finished: Replay, replays: Replays) -> Callable[[], tuple[Vector, NDArray[np.bool_]]]:
        player = self._player
        finished.finished()

        def attempt() -> tuple[Vector, NDArray[np.bool_]]:
            self._reset()
            replay, on_course = finished, np.ones(len(finished.rows), np.bool_)
            if remembers(player):
                replay = replays()
                for rows, actions in replay.turns():
                    on_course[rows] &= player.moves(replay.batch, rows) == actions
            return player.moves(replay.batch, replay.rows), on_course

        return attempt

    def _one_by_one(self, replay: Replay) -> Callable[[], tuple[Vector, NDArray[np.bool_]]]:
        player = self._player
        earlier: list[list[tuple[View, int]]] = [[] for _ in replay.rows]
        for rows, actions in replay.turns():
            if remembers(player):
                for row, view, action in zip(rows, replay.views(rows), actions.tolist(), strict=True):
                    earlier[row].append((view, action))
        views = replay.views(replay.rows)

        def attempt() -> tuple[Vector, NDArray[np.bool_]]:
            actions, on_course = np.empty(len(views), np.int64), np.ones(len(views), np.bool_)
            self._reset()
            for row, view in enumerate(views):
                if remembers(player):
                    self._reset()
                for turn, action in earlier[row]:
                    on_course[row] &= player.move(turn) == action
                actions[row] = player.move(view)
            return actions, on_course

        return attempt
