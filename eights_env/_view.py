"""What one seat may know."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

import eights_env  # Game and Batch stand above View, so it reaches them through the package
from eights_env._engine import compiled
from eights_env._engine.cardsets import cards_in, set_bits
from eights_env._engine.reasons import why_illegal
from eights_env._engine.state import Records, between_hands, pack_rules, refuse_between_hands
from eights_env._events import Event
from eights_env._positions import state_to_text, viewed_state_from_text
from eights_env._rules import Rules
from eights_env._sampling import Knowledge, new_key, sample_into, sample_state
from eights_env._support import flag, seed_or_random
from eights_env.cards import action_text, cards_text, parse_action
from eights_env.observation import layout_for

actions_in = lru_cache(maxsize=8192)(set_bits)


def _number(field: str, doc: str) -> int:
    """Return a read-only property for one number of a view's state."""
    return cast(int, property(lambda view: view._known[field].item(), doc=doc))


class View:
    """A snapshot of what one seat may know, from `Game.view`. It holds no hidden card and no seed.

    Seats are absolute here, unlike in the observation. Cards are ids, sorted, with copies repeated.
    """

    __slots__ = ("_events", "_known", "_legal", "_log", "action_mask", "observation", "rules", "seat")

    top = _number("top", "The top card.")
    suit = _number("suit", "The suit in force, 0-3. Until a suit is named, it is the wild card's own.")
    current = _number("current", "The seat to move.")
    dealer = _number("dealer", "The seat that dealt this hand.")
    direction = _number("direction", "1 while play goes to the next higher seat, -1 after a reverse.")
    penalty = _number("penalty", "The cards that the seat to move must draw, unless it passes them on.")
    hand_number = _number("hand_number", "The number of the hand in play, counted from 0.")

    def __init__(
        self,
        rules: Rules,
        seat: int,
        known: Records,
        observation: NDArray[np.int8],
        action_mask: NDArray[np.int8],
        legal: int,
        log: list[Event],
    ) -> None:
        self.rules = rules
        self.seat = seat
        self.observation = observation  # int8, in the lowest version that can express the rules
        self.action_mask = action_mask  # (NUM_ACTIONS,) int8; all zero off turn
        self._known = known  # (1,) STATE, after `hide_secrets`
        self._legal = legal
        # The game only appends to this seat's log, so its length is enough to fix the snapshot.
        self._log, self._events = log, len(log)

    def __reduce__(self) -> tuple[Any, ...]:
        parts = self._known, self.observation, self.action_mask, self._legal, list(self.history)
        return type(self), (self.rules, self.seat, *parts)

    def _observing(self, observation: NDArray[Any]) -> "View":
        """Return the same snapshot, with its observation in another version or type."""
        twin = View(self.rules, self.seat, self._known, observation, self.action_mask, self._legal, self._log)
        twin._events = self._events
        return twin

    def _field(self, name: str) -> int:
        return int(self._known[name][0])

    def _knowledge(self) -> Knowledge:
        refuse_between_hands(self._known)
        return Knowledge(self.rules, self._known, self.seat, self.history)

    def _by_seat(self, name: str) -> list[int]:
        values: list[int] = self._known[name][0, : self.rules.players].tolist()
        return values

    @property
    def hand(self) -> tuple[int, ...]:
        return cards_in(self._known["hand"][0, self.seat], self._known["hand2"][0, self.seat])

    @property
    def discards(self) -> tuple[int, ...]:
        """The cards under the top card."""
        return cards_in(self._field("discards"), self._field("discards2"))

    @property
    def hand_sizes(self) -> tuple[int, ...]:
        piles = zip(self._by_seat("hand"), self._by_seat("hand2"), strict=True)
        return tuple(once.bit_count() + twice.bit_count() for once, twice in piles)

    @property
    def stock_size(self) -> int:
        return self._field("stock").bit_count() + self._field("stock2").bit_count()

    @property
    def scores(self) -> tuple[int, ...]:
        return tuple(self._by_seat("score"))

    @property
    def done(self) -> bool:
        return self._field("winners") != 0 or between_hands(self._known)

    @property
    def legal_actions(self) -> tuple[int, ...]:
        """The seat's legal action ids, sorted; empty off turn."""
        return actions_in(self._legal)

    @property
    def history(self) -> tuple[Event, ...]:
        """This hand's events, from its deal. Cards that others drew are left out."""
        return tuple(self._log[: self._events])

    @property
    def information_state(self) -> Hashable:
        """A key for tables of strategies: equal where the seat has seen the same, in whichever chair it sits.

        It has perfect recall of this hand, as far as `history` goes. Earlier hands count through the scores.
        """
        seat, players = self.seat, self.rules.players
        obs, mask = np.empty(layout_for(self.rules).size, np.int8), np.empty_like(self.action_mask)
        compiled.observe_once(self._known, pack_rules(self.rules), seat, obs, mask)  # `observation` may vary
        return obs.tobytes(), *(((event.seat - seat) % players, *event[2:]) for event in self.history)

    def why_illegal(self, action: int | str) -> str | None:
        """Return why this seat may not take an action, in words for a player; None if it may."""
        return why_illegal(self._known, self.rules, parse_action(action))

    def sample(self, seed: int | None = None) -> "eights_env.Game":
        """Return a game that gives this seat the same view, with all hidden cards and future deals drawn anew."""
        known = self._knowledge()
        state, log = sample_state(known, np.random.default_rng(seed_or_random(seed)))
        game = eights_env.Game._from_state(self.rules, state, log)
        game._histories[self.seat] = list(known.history)
        return game

    def sample_batch(
        self, size: int, seed: int | None = None, weighted: bool = True, **settings: Any
    ) -> "eights_env.Batch":
        """Return a batch of games like `sample`'s. `weighted` favours hands that explain the draws and passes.

        `settings` are those of `Batch`, but `autoreset` is off unless asked for.
        """
        weighted, rng = flag("weighted", weighted), np.random.default_rng(seed_or_random(seed))
        settings.setdefault("autoreset", False)
        batch = eights_env.Batch(self.rules, size, new_key(rng), **settings)
        sample_into(batch._states, self._knowledge(), weighted, rng)
        if batch._journal:
            batch._journal.rewrite(batch._all_rows, self.history)
        return batch

    @staticmethod
    def from_text(text: str, rules: Rules | str | None = None) -> "View":
        """Return the view that a typed position describes; docs/records.md gives the form."""
        rules, state, seat = viewed_state_from_text(text, rules)
        return eights_env.Game._from_state(rules, state).view(seat)

    def to_text(self, memory: bool = False) -> str:
        """Return this position in the form that `from_text` reads; with `memory`, also what the seat has counted."""
        return state_to_text(self.rules, self._known, self.seat, flag("memory", memory))

    def __repr__(self) -> str:
        return f"<View seat={self.seat} hand={cards_text(self.hand)!r} top={action_text(self.top)!r}>"

    def _repr_png_(self) -> bytes:
        return eights_env.rendering.png(self)
