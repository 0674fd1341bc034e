"""The one way to ask an agent for moves."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from eights_env._agent.adapting import as_agent
from eights_env._agent.faults import BotFault, action_id, guarded, illegal
from eights_env._agent.memory import Copies, Slots, Watch
from eights_env._agent.needs import Needs, needs_of, version_of
from eights_env._agent.only_rules import allows, check_only_rules
from eights_env._agent.protocol import plays_batches, reset_agent, unchecked_twin
from eights_env._batch import Batch
from eights_env._engine.cardsets import set_bits
from eights_env._lanes import Lanes
from eights_env._rules import Rules
from eights_env._support import InputError
from eights_env._view import View
from eights_env.history import decoded, from_view
from eights_env.observation import layout, layout_for, scaled

Vector = NDArray[np.int64]
_Result = TypeVar("_Result")


class Player:
    """An agent that gives legal moves, or a BotFault in its `name`. It is given what it says that it `needs`.

    What the agent itself raises becomes a BotFault too, unless it is `trusted`: then it keeps its traceback.
    """

    def __init__(
        self, agent: Any, name: str = "the bot", trusted: bool = False, copies: bool = False
    ) -> None:
        agent = as_agent(agent)
        self.agent, self.name, self._trusted = agent, name, trusted
        self.batched = plays_batches(agent)
        # None: it reads whichever the rules need, as an agent that has only `act` is taken to.
        self.observation_version = version_of(agent, self.batched)
        self._layout = None if self.observation_version is None else layout(self.observation_version)
        self.needs = needs_of(agent, self.batched, name)
        if copies:  # it was found to remember, though it does not say so
            self.needs = self.needs._replace(copies=True)
        self.batched &= not self.needs.copies
        self._plain = self.needs == Needs()
        # An agent's own `act` is not told its slot, and would have to convert what it observes.
        self._moves_by_batch = self.batched and not (self._plain or hasattr(agent, "relayed_needs"))
        self._only_rules = getattr(agent, "only_rules", None)
        self._slots, self._watch = Slots(agent), Watch(agent, name)
        self._copies = Copies(agent, name) if self.needs.copies else None
        self._checked_rules: Rules | None = None
        self._width = 0  # of what it observes under those

    def check(self, rules: Rules) -> None:
        """Raise InputError, in its name, if the agent cannot observe these rules. Call it before play begins."""
        if self._layout:
            self._layout.check(rules, self.name)
        check_only_rules(self._only_rules, rules, self.name)

    def can_play(self, rules: Rules) -> bool:
        if not allows(self._only_rules, rules):
            return False
        return not self._layout or self._layout.version >= layout_for(rules).version

    def join(self, batch: Batch) -> None:
        """Have the batch keep what the agent needs. Call it before the agent's first match there is dealt."""
        batch._keep_history(self.needs.history)

    def reset(self, seed: int) -> None:
        """All its matches start afresh."""
        self._slots.forget()
        if self._copies:
            self._copies.reseed(seed)
        else:
            self.call(reset_agent, self.agent, seed)

    def close(self) -> None:
        """An outside program has a process to end."""
        if close := getattr(self.agent, "close", None):
            self.call(close)

    def move(self, view: View) -> int:
        """In the only match that it plays, from one `reset` to the next."""
        if self._plain:
            return self.call(self._move, self.agent, self.readable(view))
        told: dict[str, Any] = {}
        if self.needs.slots or self._copies:
            seat, match = np.array([view.seat]), np.ones(1, np.int64)
            told["slots"], told["starts"] = self._slots.at(None, 1, view.rules.players, seat, match)
        if not self._moves_by_batch:
            return self.call(self._move_in_slot, view, told, 0)
        if self.needs.history:
            told["history"] = from_view(view, self.needs.history)[None]
        seen, masks = self.observed(view.observation[None].copy()), view.action_mask[None].copy()
        return int(self.call(self._moves, seen, masks, np.array([view._legal]), told)[0])

    def moves(self, batch: Batch, rows: Vector) -> Vector:
        """(rows,) actions for the seats to move."""
        told = self.context(batch, rows)
        if not self.batched:
            return self._moves_one_by_one(batch, rows, told)
        if batch.rules is not self._checked_rules:  # hashing rules takes longer than a few rows' moves
            self.check(batch.rules)
            self._checked_rules, self._width = batch.rules, (self._layout or layout_for(batch.rules)).size
        seen, masks = batch._observe_rows(rows, self._width)
        if twin := self._plain and unchecked_twin(self.agent):
            return self.call(twin, self.agent, seen, masks)
        return self.call(self._moves, seen, masks, batch._states["legal"][rows], told)

    def context(self, batch: Batch, rows: Vector) -> dict[str, Any]:
        """What it needs of history, slots and starts, a row each. Each start is told once, so pass it on."""
        if self._plain:
            return {}
        told: dict[str, Any] = {}
        if length := self.needs.history:
            if not batch._journal or batch._journal.length < length:
                raise InputError(f"{self.name} observes {length} events, which these matches do not keep")
            told["history"] = np.ascontiguousarray(batch.history(rows)[:, -length:])
        if self.needs.slots or self._copies:
            lanes = batch._lanes = batch._lanes or Lanes.fresh(batch.size)
            players = batch.rules.players
            places = lanes.numbers[rows] * players + batch._states["current"][rows]
            told["slots"], told["starts"] = self._slots.at(
                lanes.origin, lanes.origin.size, players, places, lanes.begun[rows]
            )
        return told

    def moves_from(self, observations: NDArray[np.int8], masks: NDArray[np.int8]) -> Vector:
        """`moves`, of a `batched` agent that needs no context, for rows that have been observed already."""
        legal = np.packbits(masks, axis=1, bitorder="little").view("<i8")[:, 0]
        return self.call(self._moves, self.observed(observations), masks, legal, {})

    def answers(self, observations: NDArray[np.int8], masks: NDArray[np.int8], **context: Any) -> Vector:
        """(n,) what `act_batch` chooses, legal or not, for a caller that judges each row by itself."""
        return self.call(self._answers, self.observed(observations), masks, context)

    def call(self, function: Callable[..., _Result], *arguments: Any) -> _Result:
        """Run anything else that uses the agent, with the same blame."""
        try:
            return function(*arguments) if self._trusted else guarded(function, *arguments)
        except BotFault as fault:
            fault.name = self.name
            self._slots.forget()  # its process may be gone, and its memory with it
            raise

    def observed(self, observations: NDArray[np.int8]) -> NDArray[np.int8]:
        """Observations of any version, in the one that the agent reads."""
        return self._layout.converted(observations, self.name) if self._layout else observations

    def readable(self, view: View) -> View:
        """The view, with its observation in the version and type that the agent reads."""
        if self._layout and self._layout.size != len(view.observation):
            view = view._observing(self.observed(view.observation))
        return view._observing(scaled(view.observation)) if self.needs.scaled else view

    def _moves_one_by_one(self, batch: Batch, rows: Vector, told: dict[str, Any]) -> Vector:
        actions = np.empty(len(rows), np.int64)
        self._watch.before()
        for index, row in enumerate(rows.tolist()):
            view = batch.game(row).view()
            if "history" in told:
                view._log = decoded(told["history"][index], view.seat, view.rules.players)
                view._events = len(view._log)
            actions[index] = self.call(self._move_in_slot, view, told, index)
        if batch.size > 1:
            self._watch.after(len(rows))
        return actions

    def _move_in_slot(self, view: View, told: dict[str, Any], index: int) -> int:
        copies = self._copies
        agent = copies.of(int(told["slots"][index]), told["starts"][index]) if copies else self.agent
        return self._move(agent, self.readable(view))

    def _move(self, agent: Any, view: View) -> int:
        action = action_id(agent.act(view))
        if action not in view.legal_actions:
            raise illegal(action, view.legal_actions)
        return action

    def _answers(
        self, observations: NDArray[np.int8], masks: NDArray[np.int8], told: dict[str, Any]
    ) -> Vector:
        if self._plain:
            actions = np.asarray(self.agent.act_batch(observations, masks))
        else:
            seen = scaled(observations) if self.needs.scaled else observations
            keywords = {word: told[word] for word in self.needs.keywords}
            actions = np.asarray(self.agent.act_batch(seen, masks, **keywords))
        if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
            found = f"{actions.dtype} {actions.shape}"
            raise BotFault(f"returned {found} from act_batch, not integers ({len(masks)},)", "illegal")
        return np.require(actions, np.int64, ("C", "W"))

    def _moves(
        self, observations: NDArray[np.int8], masks: NDArray[np.int8], legal: Vector, told: dict[str, Any]
    ) -> Vector:
        actions = self._answers(observations, masks, told)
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
