"""The one way to ask an agent for moves."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from eights_env._agent.adapting import as_agent
from eights_env._agent.declarations import Declarations, check_only_rules, declarations_of
from eights_env._agent.faults import BotFault, action_id, guarded, illegal
from eights_env._agent.memory import Instances, SlotRange
from eights_env._agent.protocol import reset_agent, unchecked_twin
from eights_env._agent.stopwatch import Stopwatch, too_slow
from eights_env._batch import Batch
from eights_env._engine.cardsets import set_bits, to_bits
from eights_env._engine.state import Vector
from eights_env._rules import Rules
from eights_env._support import InputError, hashed_seed
from eights_env._view import View
from eights_env.history import from_view
from eights_env.observation import layout, layout_for, scaled

Bytes = NDArray[np.int8]
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Turn(NamedTuple):
    """The arguments of `Player.move`."""

    view: View
    slot: int
    seed: int | None = None


class Player:
    """Asks an agent for moves, as its declarations allow. It returns legal ones, or raises BotFault.

    What the agent itself raises becomes a BotFault too, unless it is `trusted`: then it keeps its traceback.
    `make` gives further instances, which are otherwise deep copies. Nothing here can stop an agent in mid-move,
    so one that overruns `move_timeout` is caught when it returns.
    """

    is_remote = False  # each call is a round trip to another process

    def __init__(
        self,
        agent: Any,
        name: str = "the bot",
        trusted: bool = False,
        make: Callable[[], Any] | None = None,
        move_timeout: float = math.inf,
        declared: Declarations | None = None,
    ) -> None:
        self.agent, self.name = as_agent(agent), name
        self._trusted, self._make, self._move_timeout = trusted, make, move_timeout
        self._stopwatch = Stopwatch().keep_ticking() if move_timeout < math.inf else None
        self._own_slots: SlotRange | None = None  # for an agent that takes slots, when asked through `move`
        self.declare(declared or declarations_of(self.agent, name))

    def declare(self, declared: Declarations) -> None:
        """Play the agent as one with these declarations, starting afresh."""
        self.declared, self.batched, version = declared, declared.batched, declared.observation_version
        self._layout = None if version is None else layout(version)
        self._instances = None
        if declared.per_seat and not self.is_remote:
            self._instances = Instances(self.agent, self.name, self._make, declared.side_by_side)
        self._seed: int | None = None  # of the last `reset`
        self._begun: set[int] = set()  # the slots that have moved since then
        self._checked_rules: Rules | None = None
        self._width = 0  # of what it observes under those

    def check(self, rules: Rules) -> None:
        """Raise InputError, in its name, if the agent cannot play these rules. Call it before play begins."""
        if self._layout:
            self._layout.check(rules, self.name)
        check_only_rules(self.declared.only_rules, rules, self.name)

    def can_play(self, rules: Rules) -> bool:
        with suppress(InputError):
            self.check(rules)
            return True
        return False

    def reset(self, seed: int) -> None:
        """Start all its matches afresh. The agent gets 32 bits of the seed, which any generator takes."""
        self._seed, self._begun = seed % 2**32, set()
        if self._instances:
            self._instances.clear()
        if self.batched or not self._instances:
            self.call(self._reset_shared_instance, self._seed)

    def begin(self, slot: int, seed: int) -> None:
        """Start a match in one slot. If one instance plays all slots, that instance is reset."""
        if self._instances:
            self._begun.add(slot)
            self.call(self._instances.begin, slot, seed)
        else:
            self.reset(seed)

    def end(self, slot: int) -> None:
        """Release the instance that played a slot's finished match."""
        if self._instances:
            self._instances.end(slot)

    def close(self) -> None:
        """End the agent's process, if it has one."""
        if self._instances:
            self._instances.clear()
        if close := getattr(self.agent, "close", None):
            self.call(close)

    def move(self, view: View, slot: int | None = None, seed: int | None = None) -> int:
        """Return the agent's action. `slot` tells matches apart, and defaults to the seat; `seed` begins one."""
        slot = view.seat if slot is None else slot
        if seed is None and self._instances and self._seed is not None and slot not in self._begun:
            seed = hashed_seed(self._seed, slot) if self._begun else self._seed
        if seed is not None:
            self.begin(slot, seed)
        if self.batched and not self._instances and (self.declared.keywords or self.declared.scaled):
            return self._move_through_batch(view, slot)
        return self.call(self._move, self.readable(view), slot)

    def move_each(self, turns: Sequence[Turn]) -> list[int | BotFault]:
        """Call `move` for each turn in order. Where the agent fails, its fault stands in place of the action."""
        return self.map(lambda player, turn: player.move(*turn), turns)

    def map(
        self, function: Callable[["Player", _Item], _Result], items: Iterable[_Item]
    ) -> list[_Result | BotFault]:
        """Call `function(player, item)` for each item, in the agent's own process. A fault stands for its result.

        For a remote player, `function` must be importable, and return what JSON can hold.
        """
        return [self.attempt(function, item) for item in items]

    def attempt(self, function: Callable[["Player", _Item], _Result], item: _Item) -> _Result | BotFault:
        try:
            return function(self, item)
        except BotFault as fault:
            return fault

    def moves(self, batch: Batch, rows: Vector, context: Mapping[str, Any] | None = None) -> Vector:
        """Return (rows,) actions of a `batched` agent for the seats to move. `context` is as for `act_batch`."""
        if batch.rules is not self._checked_rules:  # hashing rules takes longer than a few rows' moves
            self.check(batch.rules)
            self._checked_rules, self._width = batch.rules, (self._layout or layout_for(batch.rules)).size
        observations, masks = batch._observe_rows(rows, self._width)
        if not self.declared.keywords and (twin := unchecked_twin(self.agent)):
            return self.call(twin, self.agent, observations, masks)
        return self._checked(self.act_batch(observations, masks, context), batch._field("legal")[rows])

    def legal_actions(
        self, observations: Bytes, masks: Bytes, context: Mapping[str, Any] | None = None
    ) -> Vector:
        """Call `act_batch` for rows straight from the engine, and raise BotFault if any action is illegal."""
        if not self.declared.keywords and (twin := unchecked_twin(self.agent)):
            return self.call(twin, self.agent, observations, masks)
        legal = to_bits(masks)  # now, since the agent may change `masks`
        return self._checked(self.act_batch(observations, masks, context), legal)

    def _checked(self, actions: Vector, legal: Vector) -> Vector:
        allowed = legal >> actions & 1  # a shift by less than 0 or more than 63 gives 0
        if np.count_nonzero(allowed) < len(actions):
            fault = illegal(int(actions[allowed.argmin()]), set_bits(int(legal[allowed.argmin()])))
            raise BotFault(fault.message, fault.cause, self.name)
        return actions

    def act_batch(
        self, observations: Bytes, masks: Bytes, context: Mapping[str, Any] | None = None
    ) -> Vector:
        """Return (n,) actions, legal or not. `context` has the slots, starts and history that the agent takes."""
        return self.call(self._act_batch, self.observed(observations), masks, context or {})

    def call(self, function: Callable[..., _Result], *arguments: Any) -> _Result:
        """Call a function that uses the agent, and report any failure in the agent's name."""
        try:
            return function(*arguments) if self._trusted else guarded(function, *arguments)
        except BotFault as fault:
            fault.name = self.name
            raise

    def observed(self, observations: Bytes) -> Bytes:
        """Convert observations of any version to the one that the agent reads."""
        return self._layout.converted(observations, self.name) if self._layout else observations

    def readable(self, view: View) -> View:
        """Return the view, with its observation in the version and type that the agent reads."""
        if self._layout and self._layout.size != len(view.observation):
            view = view._observing(self.observed(view.observation))
        return view._observing(scaled(view.observation)) if self.declared.scaled else view

    def instance_for(self, view: View, slot: int) -> Any:
        """Return the instance that is to be asked about this view, with its memory of the slot's match."""
        return self._instances.ready_for(view, slot) if self._instances else self.agent

    def _reset_shared_instance(self, seed: int) -> None:
        if self._make and self.batched and getattr(self.agent, "reset", None) is None:
            self.agent = self._make()
        reset_agent(self.agent, seed)

    def _move(self, view: View, slot: int) -> int:
        action = action_id(self._timed(1, self.instance_for(view, slot).act, view))
        if action not in view.legal_actions:
            raise illegal(action, view.legal_actions)
        return action

    def _move_through_batch(self, view: View, slot: int) -> int:
        """Ask for one move through `act_batch`, since `act` is told no slot and gets no converted history."""
        context: dict[str, Any] = {}
        if self.declared.takes_slots:
            self._own_slots = self._own_slots or SlotRange(self.agent, view.rules.players, view.rules.players)
            context["slots"] = np.array([self._own_slots.first + view.seat])
            context["starts"] = np.array([slot not in self._begun])
            self._begun.add(slot)
        if self.declared.history:
            context["history"] = from_view(view, self.declared.history)[None]
        return int(
            self.legal_actions(view.observation[None].copy(), view.action_mask[None].copy(), context)[0]
        )

    def _act_batch(self, observations: Bytes, masks: Bytes, context: Mapping[str, Any]) -> Vector:
        given = scaled(observations) if self.declared.scaled else observations
        act_batch, words = self.agent.act_batch, self.declared.keywords
        if words:
            act_batch = partial(act_batch, **{word: context[word] for word in words if word in context})
        actions = np.asarray(self._timed(len(masks), act_batch, given, masks))
        if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
            found = f"{actions.dtype} {actions.shape}"
            raise BotFault(f"returned {found} from act_batch, not integers ({len(masks)},)", "illegal")
        return actions.astype(np.int64)

    def _timed(self, moves: int, function: Callable[..., _Result], *arguments: Any) -> _Result:
        if not (stopwatch := self._stopwatch):
            return function(*arguments)
        stopwatch.restart()
        result = function(*arguments)
        if stopwatch.exceeds(self._move_timeout * moves):
            raise too_slow(self._move_timeout)
        return result
