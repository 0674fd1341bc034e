"""The one way to ask an agent for moves."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from eights_env._agent.faults import BotFault, action_id, guarded, illegal
from eights_env._agent.protocol import plays_batches, reset_agent
from eights_env._batch import Batch
from eights_env._engine.cardsets import set_bits
from eights_env._rules import Rules
from eights_env._view import View
from eights_env.observation import layout, layout_for

Vector = NDArray[np.int64]
_Result = TypeVar("_Result")


class Player:
    """An agent that gives legal moves, or a BotFault in its `name`.

    What the agent itself raises becomes a BotFault too, unless it is `trusted`: then it keeps its traceback.
    """

    def __init__(self, agent: Any, name: str = "the bot", trusted: bool = False) -> None:
        self.agent, self.name, self._trusted = agent, name, trusted
        self.batched = plays_batches(agent)
        # None: it reads whichever the rules need, as an agent that has only `act` is taken to.
        self.observation_version = getattr(agent, "observation_version", 1 if self.batched else None)
        self._layout = None if self.observation_version is None else layout(self.observation_version)

    def check(self, rules: Rules) -> None:
        """Raise InputError, in its name, if the agent cannot observe these rules. Call it before play begins."""
        if self._layout:
            self._layout.check(rules, self.name)

    def can_play(self, rules: Rules) -> bool:
        return not self._layout or self._layout.version >= layout_for(rules).version

    def reset(self, seed: int) -> None:
        self.call(reset_agent, self.agent, seed)

    def close(self) -> None:
        """An outside program has a process to end."""
        if close := getattr(self.agent, "close", None):
            self.call(close)

    def move(self, view: View) -> int:
        if self._layout and self._layout.size != len(view.observation):
            view = view._observing(self._converted(view.observation))
        return self.call(self._move, view)

    def moves(self, batch: Batch, rows: Vector) -> Vector:
        """(rows,) actions for the seats to move."""
        if not self.batched:
            return np.array([self.move(batch.game(row).view()) for row in rows.tolist()], np.int64)
        needed = layout_for(batch.rules)
        if (size := (self._layout or needed).size) < needed.size:
            self.check(batch.rules)
        return self.call(self._moves, *batch._observe_movers(rows, size), batch._states["legal"][rows])

    def moves_from(self, observations: NDArray[np.int8], masks: NDArray[np.int8]) -> Vector:
        """The same, of a `batched` agent, for rows that have been observed already."""
        legal = np.packbits(masks, axis=1, bitorder="little").view("<i8")[:, 0]
        return self.call(self._moves, self._converted(observations), masks, legal)

    def answers(self, observations: NDArray[np.int8], masks: NDArray[np.int8]) -> Vector:
        """(n,) what `act_batch` chooses, legal or not, for a caller that judges each row by itself."""
        return self.call(self._answers, self._converted(observations), masks)

    def call(self, function: Callable[..., _Result], *arguments: Any) -> _Result:
        """Run anything else that uses the agent, with the same blame."""
        try:
            return function(*arguments) if self._trusted else guarded(function, *arguments)
        except BotFault as fault:
            fault.name = self.name
            raise

    def _converted(self, observations: NDArray[np.int8]) -> NDArray[np.int8]:
        return self._layout.converted(observations, self.name) if self._layout else observations

    def _move(self, view: View) -> int:
        action = action_id(self.agent.act(view))
        if action not in view.legal_actions:
            raise illegal(action, view.legal_actions)
        return action

    def _answers(self, observations: NDArray[np.int8], masks: NDArray[np.int8]) -> Vector:
        actions = np.asarray(self.agent.act_batch(observations, masks))
        if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
            found = f"{actions.dtype} {actions.shape}"
            raise BotFault(f"returned {found} from act_batch, not integers ({len(masks)},)", "illegal")
        return np.require(actions, np.int64, ("C", "W"))

    def _moves(self, observations: NDArray[np.int8], masks: NDArray[np.int8], legal: Vector) -> Vector:
        actions = self._answers(observations, masks)
        allowed = legal >> actions & 1  # a shift by less than 0 or more than 63 gives 0
        if np.count_nonzero(allowed) < len(actions):
            first = allowed.argmin()
            raise illegal(int(actions[first]), set_bits(int(legal[first])))
        return actions


def moves_of(players: Sequence[Player], movers: Vector, batch: Batch, rows: Vector) -> Vector:
    """(rows,) actions, where `movers` (rows,) says which of `players` is to move in each."""
    actions = np.empty(len(rows), np.int64)
    for index in np.bincount(movers).nonzero()[0].tolist():
        own = movers == index
        actions[own] = players[index].moves(batch, rows[own])
    return actions
