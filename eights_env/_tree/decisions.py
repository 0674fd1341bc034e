"""The information states that offer a choice, and playing up to them again in order to ask an agent."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_env._batch import Batch
from eights_env._engine.cardsets import cards_in, to_masks
from eights_env._engine.state import Records, Vector, copy_states, words
from eights_env._events import HandLog
from eights_env._game import Game, _event
from eights_env._rules import Rules
from eights_env._tree.branching import Floats, stepped
from eights_env._view import View


class Decisions(NamedTuple):
    """One seat's information states after a certain number of moves.

    A *sequence* is an action in one of them, and so stands for all of the seat's choices up to it. A seat's are
    numbered by state and then by action, from 1; 0 is the empty sequence.
    """

    seat: int
    sequences: slice  # those of these states
    counts: Vector  # (n,) how many each state has
    parents: Vector  # (n,) the sequence that leads to each
    chance: Floats  # (n,) the sum of the cards' probability over its histories
    # One history for each: (n,) its deal, and (n, moves) its actions and their ways.
    deals: NDArray[np.int32]
    actions: NDArray[np.int8]
    ways: NDArray[np.int32]


class Replay:
    """A batch with a row for each chosen state, which goes from the deal to that state."""

    def __init__(
        self, rules: Rules, deals: Records, decisions: Decisions, chosen: Vector, history: int
    ) -> None:
        self._dealt = copy_states(deals, decisions.deals[chosen].astype(np.int64))
        self._actions = decisions.actions[chosen].T.astype(np.int64, order="C")
        self._ways = decisions.ways[chosen].T.astype(np.int64, order="C")
        self._seat = decisions.seat
        self._events: list[tuple[NDArray[np.generic], ...]] = []  # for each move, the arguments of `_event`
        self.batch = Batch._from_states(rules, self._dealt, seed=0, autoreset=False, history=history)
        self.rows = self.batch._all_rows

    @property
    def legal(self) -> NDArray[np.bool_]:
        """(rows, NUM_ACTIONS) the actions that are legal now."""
        return to_masks(self.batch._states["legal"]).view(np.bool_)

    def turns(self) -> Iterator[tuple[Vector, Vector]]:
        """Play on, and before each of the seat's moves yield the rows where it makes one, and its actions there."""
        batch, journal, states = self.batch, self.batch._journal, self.batch._states
        for actions, ways in zip(self._actions, self._ways, strict=True):
            seats = batch.current
            if (rows := (seats == self._seat).nonzero()[0]).size:
                yield rows, actions[rows]
            before = journal and journal.before_step(states, actions)
            after, steps = stepped(batch.rules, states, self.rows, actions, ways)
            words(states)[:] = words(after)
            if journal and before:
                journal.after_step(states, before, batch.endings)
            self._events.append((seats, actions, steps["drew"], steps["drew2"], steps["reshuffled"]))

    def finished(self) -> "Replay":
        for _ in self.turns():
            pass
        return self

    def views(self, rows: Vector) -> list[View]:
        """Return the movers' views of these rows as they stand, each with its whole history."""
        rules, states, dealt = self.batch.rules, self.batch._states, self._dealt
        columns = [
            [_event(*event)[0] for event in zip(*(part[rows].tolist() for part in move), strict=True)]
            for move in self._events
        ]
        deals = (dealt[name][rows].tolist() for name in ("dealer", "hand", "hand2", "top"))
        views = []
        for row, dealer, once, twice, starter, *moves in zip(rows.tolist(), *deals, *columns, strict=True):
            hands = tuple(map(cards_in, once[: rules.players], twice[: rules.players]))
            log = HandLog(dealer, hands, starter, moves)
            views.append(Game._from_state(rules, copy_states(states[row : row + 1]), log).view())
        return views
