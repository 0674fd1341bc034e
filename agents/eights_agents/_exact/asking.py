"""Reading an agent's strategy, by asking it in every information state that its own play can reach.

An agent that may remember is first taken through its earlier turns of the hand. The functions that take a
`Player` and one item run in the agent's own process.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_agents._exact.tree import SEATS, Floats, SequenceForm, Vector
from eights_env import View, observation
from eights_env._access import Replay
from eights_env._agent import BotFault, Player, action_id, illegal, states_probabilities
from eights_env._support import hashed_seed
from eights_env.cards import NUM_ACTIONS

Replays = Callable[[], Replay]
# Gives (parts, states, NUM_ACTIONS) weights, and the replay at its end.
Question = Callable[[Replays], tuple[Floats, Replay]]
# A seed that begins a match, or None, and a seat's turns in it.
Script = tuple[int | None, list[View]]
BatchArguments = tuple[NDArray[np.int8], NDArray[np.int8], dict[str, Any]]  # of `Player.act_batch`

HALVES = 2
_SAMPLES_AT_ONCE = 16
_REMOTE_ROWS = 256  # in one call, which has the time limit of one move


class ProbabilitiesVary(Exception):
    """The probabilities that an agent states depend on its memory, so they do not describe its play."""


def weights_from(
    form: SequenceForm, player: Player, question: Question, parts: int, leader: int
) -> list[Floats]:
    """Return (parts, sequences) weights as the leader and as the dealer, when the seat `leader` leads.

    They are zero in the states that the agent never reaches.
    """
    found = []
    for role in SEATS:
        weights = np.zeros((parts, form.sizes[role]))
        weights[:, 0] = 1
        for layer in form.layers[role]:
            reached = np.flatnonzero(weights[:, layer.parents].sum(axis=0))
            for sequences, replays in form.replays(layer, reached, player.declared.history, leader):
                answers, replay = question(replays)
                weights[:, sequences] = answers[:, replay.legal]
        found.append(weights)
    return found


def stated_probabilities(player: Player) -> Question | None:
    """Return the question that reads the agent's own probabilities, or None if it states none."""
    (method,) = ask_each(player, stating_method, [None])
    if method is None or player.declared.takes_slots:
        return None

    def question(replays: Replays) -> tuple[Floats, Replay]:
        replay = replays()
        if method == "probabilities" and not player.declared.remembers:
            parts = ask_each(player, probabilities_of_rows, _in_parts(player, replay.finished(), replay.rows))
        else:
            parts = ask_each(player, probabilities_of_view, _turns_to(replay, player)[0])
            if any(part is None for part in parts):
                raise ProbabilitiesVary
        weights = np.zeros(replay.legal.shape)
        weights[replay.legal] = np.concatenate(parts)
        if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any(axis=1).all()):
            raise BotFault(
                "gave probabilities that are no distribution over the legal moves", "illegal", player.name
            )
        return weights[None], replay

    return question


class ChoiceCounter:
    """A question that counts the agent's choices, in two independent halves of `samples`.

    A try in which the agent chose otherwise at an earlier turn does not lead to the state, so it counts only if no
    try does. With a `seed`, the agent is reset before each try. With None, its generator runs on.
    """

    def __init__(self, player: Player, samples: int, seed: int | None) -> None:
        self._player, self._samples, self._seed, self._resets = player, samples, seed, 0

    def __call__(self, replays: Replays) -> tuple[Floats, Replay]:
        replay = replays()
        tries = self._batched(replay, replays) if self._player.batched else self._one_by_one(replay)
        counts = np.zeros((2, HALVES, replay.batch.size, NUM_ACTIONS))  # of strays, and of the rest
        for sample, (actions, on_course) in enumerate(tries):
            counts[on_course.astype(np.int64), sample % HALVES, replay.rows, actions] += 1
        strays, rest = counts
        return np.where(rest.sum(axis=(0, 2))[:, None] > 0, rest, strays), replay

    def _next_seed(self) -> int:
        self._resets += 1
        return hashed_seed(self._seed, self._resets)

    def _batched(self, finished: Replay, replays: Replays) -> Iterator[tuple[Vector, NDArray[np.bool_]]]:
        """For each try, yield (rows,) the last actions, and whether the earlier ones led there."""
        player = self._player
        finished.finished()
        for _ in range(self._samples):
            if self._seed is not None:
                player.reset(self._next_seed())
            replay, on_course = finished, np.ones(len(finished.rows), np.bool_)
            starts = on_course.copy()
            if player.declared.remembers:
                replay = replays()
                for rows, actions in replay.turns():
                    on_course[rows] &= _moves(player, replay, rows, starts) == actions
                    starts[rows] = False
            yield _moves(player, replay, replay.rows, starts), on_course

    def _one_by_one(self, replay: Replay) -> Iterator[tuple[Vector, NDArray[np.bool_]]]:
        player = self._player
        turns, earlier_actions = _turns_to(replay, player)
        seeded_rows = len(turns) if player.declared.remembers else self._seed is not None
        for done in range(0, self._samples, _SAMPLES_AT_ONCE):
            scripts = [
                (self._next_seed() if row < seeded_rows else None, views)
                for _ in range(min(_SAMPLES_AT_ONCE, self._samples - done))
                for row, views in enumerate(turns)
            ]
            answers = ask_each(player, _actions_in, scripts)
            for start in range(0, len(answers), len(turns)):
                own = answers[start : start + len(turns)]
                on_course = [each[:-1] == wanted for each, wanted in zip(own, earlier_actions, strict=True)]
                yield np.array([each[-1] for each in own]), np.array(on_course)


def ask_each(player: Player, function: Callable[[Player, Any], Any], items: Sequence[Any]) -> list[Any]:
    """Return `function(player, item)` for each item, from the agent's own process. Its first fault is raised."""
    if not player.is_remote:  # so that a program that hangs is waited for only once
        return [function(player, item) for item in items]
    answers = player.map(function, items)
    if fault := next((answer for answer in answers if isinstance(answer, BotFault)), None):
        raise fault
    return answers


def _turns_to(replay: Replay, player: Player) -> tuple[list[list[View]], list[list[int]]]:
    """Play the replay to its end. For each row, return the views to ask in turn, and the actions that lead on."""
    turns, earlier_actions = [list[View]() for _ in replay.rows], [list[int]() for _ in replay.rows]
    for rows, actions in replay.turns():
        if player.declared.remembers:
            for row, view, action in zip(rows, replay.views(rows), actions.tolist(), strict=True):
                turns[row].append(view)
                earlier_actions[row].append(action)
    for own, view in zip(turns, replay.views(replay.rows), strict=True):
        own.append(view)
    return turns, earlier_actions


def _in_parts(player: Player, replay: Replay, rows: Vector, **context: Any) -> list[BatchArguments]:
    observations, masks = replay.batch.observe(rows)
    if player.declared.history:
        context["history"] = replay.batch.history(rows)
    size = _REMOTE_ROWS if player.is_remote else len(rows)
    parts = (slice(start, start + size) for start in range(0, len(rows), size))
    return [(observations[at], masks[at], {word: each[at] for word, each in context.items()}) for at in parts]


def _moves(player: Player, replay: Replay, rows: Vector, starts: NDArray[np.bool_]) -> Vector:
    slots = rows * len(SEATS) + replay.batch.current[rows]
    parts = _in_parts(player, replay, rows, slots=slots, starts=starts[rows])
    actions: Vector = np.concatenate(ask_each(player, _actions_of_rows, parts))
    return actions


def _actions_of_rows(player: Player, rows: BatchArguments) -> Vector:
    return player.legal_actions(*rows)


def _actions_in(player: Player, script: Script) -> list[int]:
    seed, views = script
    if seed is not None:
        player.begin(0, seed)
    return [player.move(view, 0) for view in views]


def stating_method(player: Player, _: None) -> str | None:
    if callable(getattr(player.agent, "action_probabilities", None)):
        return "action_probabilities"
    return "probabilities" if states_probabilities(player.agent) else None


def probabilities_of_rows(player: Player, rows: BatchArguments) -> Floats:
    """Return the probabilities of the legal actions, row after row."""
    return player.call(_read_rows, player, player.agent, rows)


def probabilities_of_view(player: Player, views: list[View]) -> list[float] | None:
    """Return the probabilities in the last view, or None if the earlier turns or the seed change them."""
    found = []
    for seed, earlier in enumerate([[], views[:-1]] if player.declared.remembers else [[]]):
        _actions_in(player, (seed if player.declared.remembers else None, earlier))
        found.append(player.call(_read_view, player, views[-1]))
    return found[0] if found[0] == found[-1] else None


def _read_rows(player: Player, agent: Any, rows: BatchArguments) -> Floats:
    observations, masks, context = rows
    observations, legal = player.observed(observations), masks != 0
    given = observation.scaled(observations) if player.declared.scaled else observations
    weights = np.asarray(agent.probabilities(given, masks, **context), np.float64)
    if weights.shape != legal.shape:
        raise BotFault(f"gave probabilities of shape {weights.shape}, not {legal.shape}", "illegal")
    return np.extract(legal, weights)


def _read_view(player: Player, view: View) -> list[float]:
    agent = player.instance_for(view, 0)
    if not callable(getattr(agent, "action_probabilities", None)):
        return list(_read_rows(player, agent, (view.observation[None], view.action_mask[None], {})))
    stated: Mapping[Any, float] = agent.action_probabilities(player.readable(view))
    weights = {action_id(choice): float(probability) for choice, probability in stated.items()}
    for action in weights.keys() - set(view.legal_actions):
        if weights[action]:
            raise illegal(action, view.legal_actions)
    return [weights.get(action, 0.0) for action in view.legal_actions]
