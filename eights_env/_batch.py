"""Many matches under the same rules, stepped together."""

import copy
from collections.abc import Iterable
from types import ModuleType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eights_env import observation
from eights_env._engine import compiled, vectorised
from eights_env._engine.buffers import Recycler
from eights_env._engine.columns import Rows, working_copy
from eights_env._engine.state import (
    FORFEIT,
    REWARDS,
    Observed,
    Records,
    Vector,
    copy_states,
    new_states,
    pack_rules,
    refuse_between_hands,
    words,
)
from eights_env._game import Game
from eights_env._illegal import IllegalAction, refusal
from eights_env._journal import Journal
from eights_env._rules import Rules, as_rules
from eights_env._support import (
    MAX_SEED,
    InputError,
    OwnsArrays,
    flag,
    in_parts,
    integer_vector,
    one_of,
    seed_or_random,
    whole_number,
    whole_numbers,
)
from eights_env.cards import NUM_ACTIONS
from eights_env.history import checked_length

MAX_SIZE = 2**24  # 8 GiB of state
MAX_THREADS = 256
ENGINES = ("numba", "numpy")

Outcome = tuple[NDArray[np.float64], NDArray[np.bool_]]

_MOVERS = np.empty(0, np.int64)  # as `seats`, tells an executor to observe from the seats to move


class Batch(OwnsArrays):
    """`size` matches, a row each. Both engines, and any number of threads, give the same results for a seed.

    With `autoreset`, a match that ends is replaced by a new one in the same step. Without it, the row has no
    legal action until it is reset. With `history`, each row keeps that many of its hand's last events.
    """

    _working: Rows | None = None  # the NumPy engine's copy of `_records`, and ahead of them while it exists
    _journal: Journal | None = None

    def __init__(
        self,
        rules: Rules | str | None = None,
        size: int = 4096,
        seed: int | None = None,
        engine: str = "numba",
        reward: str = "win",
        autoreset: bool = True,
        threads: int = 1,
        *,
        history: int = 0,
        observation_version: int | None = None,
    ) -> None:
        self._rules = as_rules(rules)
        self._packed = pack_rules(self._rules)
        self._observation_size = observation.requested_layout(self._rules, observation_version).size
        size = whole_number("size", size, 1, MAX_SIZE)
        self._engine = one_of("engine", engine, ENGINES)
        self._reward = REWARDS.index(one_of("reward", reward, REWARDS))
        self._autoreset = flag("autoreset", autoreset)
        self._threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._seeds, action_stream = np.random.default_rng(seed_or_random(seed)).spawn(2)
        self._action_key, self._actions_taken = int(action_stream.integers(2**63)), 0
        self._records = new_states(size)
        self._all_rows = np.arange(size, dtype=np.int64)
        self._endings = np.zeros(size, np.int8)
        self._recycler = Recycler()
        self._keep_history(checked_length(history))
        self.reset()

    @classmethod
    def from_games(cls, games: Iterable[Game], **settings: Any) -> Self:
        """Return a batch with a copy of each game. They must share their rules. `settings` are `Batch`'s."""
        games = list(games) if isinstance(games, Iterable) else []
        if not games or not all(isinstance(game, Game) for game in games):
            raise InputError("games must be a list of one Game or more")
        if any(game.rules != games[0].rules for game in games):
            raise InputError("the games of a batch must all have the same rules")
        states = np.concatenate([game._state.view(np.int64) for game in games]).view(games[0]._state.dtype)
        refuse_between_hands(states)
        batch = cls._from_states(games[0].rules, states, **settings)
        if batch._journal:
            for row, game in enumerate(games):
                batch._journal.rewrite(row, game.history)
        return batch

    @classmethod
    def _from_states(cls, rules: Rules, states: Records, **settings: Any) -> Self:
        batch = cls(rules, len(states), **settings)
        words(batch._states)[:] = words(states)
        if batch._journal:
            batch._journal.restart(batch._states, batch._all_rows)
        return batch

    def __getstate__(self) -> dict[str, Any]:
        return {"_records": self._states} | vars(self)  # in this order, the working copy has been stored

    def __copy__(self) -> Self:
        """Return an independent copy, as a Game does, since shared rows would be stepped by both."""
        return copy.deepcopy(self)

    def __len__(self) -> int:
        return len(self._records)

    def __repr__(self) -> str:
        return f"<Batch size={self.size} players={self._rules.players} engine={self._engine!r}>"

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def size(self) -> int:
        return len(self._records)

    @property
    def current(self) -> NDArray[np.int64]:
        """(size,) the seat to move."""
        return self._field("current").astype(np.int64)

    @property
    def dealer(self) -> NDArray[np.int64]:
        """(size,) the seat that dealt the hand in play."""
        return self._field("dealer").astype(np.int64)

    @property
    def scores(self) -> NDArray[np.int64]:
        """(size, players) each seat's score in the match."""
        return self._field("score")[:, : self._rules.players].astype(np.int64)

    @property
    def done(self) -> NDArray[np.bool_]:
        """(size,) the matches that are over and wait to be reset."""
        done: NDArray[np.bool_] = self._field("winners") != 0
        return done

    @property
    def winners(self) -> NDArray[np.bool_]:
        """(size, players) the seats that won the matches that are `done`."""
        return self._by_seat("winners")

    @property
    def hand_winners(self) -> NDArray[np.bool_]:
        """(size, players) the seats that won each row's last finished hand."""
        return self._by_seat("hand_winners")

    @property
    def endings(self) -> NDArray[np.int8]:
        """(size,) how the last step ended each hand: 0 it did not, 1 out, 2 blocked, 3 stalled, 4 forfeit."""
        return self._endings

    def observe(
        self, rows: ArrayLike | None = None, seats: ArrayLike | None = None, out: Observed | None = None
    ) -> Observed:
        """Return observations (n, the layout's size) and action masks (n, 59), both int8.

        `rows` (indices or a boolean mask) defaults to all; `seats` (one, or one a row) to the seats to move.
        The arrays are new, unless `out` gives a pair to fill.
        """
        chosen = self._rows(rows)
        observers = _MOVERS if seats is None else self._seats(seats, len(chosen))
        out, (executor, states, rules) = self._arrays_to_fill(out, len(chosen)), self._executor()

        def observe(part: slice) -> None:
            executor.observe(states, rules, chosen[part], observers[part], (out[0][part], out[1][part]))

        in_parts(observe, len(chosen), self._threads)
        return out

    def history(self, rows: ArrayLike | None = None, seats: ArrayLike | None = None) -> NDArray[np.int8]:
        """Return the last events as (n, history, fields) int8. `rows` and `seats` are as for `observe`."""
        if self._journal is None:
            raise InputError("this batch keeps no events; make it with history=32, or another length")
        chosen = self._rows(rows)
        observers = self._field("current")[chosen] if seats is None else self._seats(seats, len(chosen))
        return self._journal.read(chosen, observers)

    def step(self, actions: ArrayLike) -> Outcome:
        """Take (size,) actions, where -1 leaves a row alone. Return rewards (size, players) and done (size,).

        One illegal action raises IllegalAction and changes no row.
        """
        return self._apply(self._legal(actions))

    def advance(self, actions: ArrayLike, out: Observed | None = None) -> tuple[*Observed, *Outcome]:
        """Do `step`, then `observe` every row, in one pass. Return observations, masks, rewards and done."""
        out = self._arrays_to_fill(out, self.size)
        return *out, *self._apply(self._legal(actions), out)

    def forfeit(self, rows: ArrayLike) -> Outcome:
        """End these matches, with the seat to move as the only loser. Return what `step` does."""
        chosen = self._rows(rows)
        if (over := chosen[self._field("winners")[chosen] != 0]).size:
            raise IllegalAction(f"row {over[0]}: nobody can forfeit: the match is over")
        actions = np.full(self.size, -1, np.int64)
        actions[chosen] = FORFEIT
        return self._apply(actions)

    def reset(self, rows: ArrayLike | None = None, seeds: ArrayLike | None = None) -> None:
        """Start new matches in these rows, or in all. A row seeded s plays as `Game(rules, seed=s)`."""
        chosen = self._rows(rows)
        if seeds is None:
            return self._start(chosen, self._seeds.integers(2**63, size=len(chosen)))
        if isinstance(seeds, list | tuple):  # NumPy would make floats of a mix of small and huge integers
            seeds = np.array([whole_number("a seed", seed, 0, MAX_SEED) for seed in seeds], np.uint64)
        return self._start(chosen, whole_numbers("seeds", seeds, 0, MAX_SEED, len(chosen)))

    def random_actions(self) -> NDArray[np.int64]:
        """Return (size,) a uniformly random legal action for each row, or -1 where the match is over."""
        actions, first = np.empty(self.size, np.int64), self._actions_taken
        executor, states, _ = self._executor()

        def choose(part: slice) -> None:
            executor.random_actions(states[part], self._action_key, first + part.start, actions[part])

        in_parts(choose, self.size, self._threads)
        self._actions_taken += self.size
        return actions

    def game(self, row: int) -> Game:
        """Return an independent copy of a row. Its history and results start from here."""
        row = whole_number("row", row, 0, self.size - 1)
        return Game._from_state(self._rules, copy_states(self._states[row : row + 1]))

    def take(self, rows: ArrayLike) -> Self:
        """Return an independent batch of these rows, with the same settings."""
        chosen, taken = self._rows(rows), type(self).__new__(type(self))
        whole_number("the number of rows", len(chosen), 1, MAX_SIZE)
        vars(taken).update(self.__getstate__())
        taken._records, taken._seeds = new_states(len(chosen)), copy.deepcopy(self._seeds)
        words(taken._records)[:] = words(self._records)[chosen]
        taken._all_rows, taken._endings = np.arange(len(chosen), dtype=np.int64), self._endings[chosen]
        taken._journal = self._journal and self._journal.take(chosen)
        return taken

    def _start(self, rows: NDArray[np.int64], seeds: NDArray[np.int64]) -> None:
        executor, states, rules = self._executor()
        executor.start_matches(states, rules, rows, seeds)
        if self._journal:
            self._journal.restart(self._states, rows)

    def _put(self, row: int, game: Game) -> None:
        """Replace the match that a row has just started with a copy of this one."""
        words(self._states)[row] = words(game._state)
        if self._journal:
            self._journal.rewrite(row, game.history)

    def _keep_history(self, length: int) -> None:
        """Keep at least so many events. A row has them all from its next deal on."""
        if self._journal is None and length:
            self._journal = Journal.empty(self._rules, self.size, length)
        elif self._journal and self._journal.length < length:
            self._journal.lengthen(length)

    def _seats(self, seats: ArrayLike, count: int) -> NDArray[np.int64]:
        each = np.full(count, seats) if np.ndim(seats) == 0 else seats
        return whole_numbers("seats", each, 0, self._rules.players - 1, count)

    def _arrays_to_fill(self, out: Observed | None, rows: int) -> Observed:
        shapes = (rows, self._observation_size), (rows, NUM_ACTIONS)
        if out is None:
            return self._recycler.empty(*shapes[0]), self._recycler.empty(*shapes[1])
        if not (isinstance(out, tuple | list) and len(out) == 2 and all(map(_can_fill, out, shapes))):
            raise InputError(f"out must be two writable, contiguous int8 arrays: {shapes[0]} and {shapes[1]}")
        return out[0], out[1]

    def _by_seat(self, name: str) -> NDArray[np.bool_]:
        flags: NDArray[np.bool_] = self._field(name)[:, None] >> np.arange(self._rules.players) & 1 != 0
        return flags

    def _observe_rows(self, rows: Vector, size: int, seats: Vector = _MOVERS) -> Observed:
        """Do `observe` for valid rows, without the checks and threads that outweigh the work on a few."""
        out = np.empty((len(rows), size), np.int8), np.empty((len(rows), NUM_ACTIONS), np.int8)
        executor, states, rules = self._executor()
        executor.observe(states, rules, rows, seats, out)
        return out

    @property
    def _states(self) -> Records:
        """The records, to read or write. With the NumPy engine, ask again after any other call."""
        if self._working is not None:
            self._working.columns.store()
            self._working = None
        return self._records

    def _executor(self) -> tuple[ModuleType, Any, Any]:
        """Return the engine's module, and the states and the rules in the form that it takes."""
        if self._engine == "numba":
            return compiled, self._records, self._packed
        self._working = self._working or working_copy(self._records, self._rules)
        return vectorised, self._working, vectorised.unpacked(self._rules, True)

    def _field(self, name: str) -> NDArray[Any]:
        """Return one field of `_states`, to read, without the cost of bringing the others up to date."""
        return self._records[name] if self._working is None else self._working.columns.field(name)

    def _rows(self, rows: ArrayLike | None) -> NDArray[np.int64]:
        if rows is None:
            return self._all_rows
        given = np.asarray(rows)
        if given.dtype != np.bool_:
            return whole_numbers("rows", given, 0, self.size - 1)
        if given.shape != (self.size,):
            raise InputError(f"a boolean mask of rows must have shape ({self.size},), not {given.shape}")
        return given.nonzero()[0]

    def _legal(self, actions: ArrayLike) -> NDArray[np.int64]:
        given = integer_vector("actions", actions, self.size)
        # A private copy: it cannot change between the check and its use. Huge unsigned values must not wrap.
        checked = (given.clip(None, 2**62) if given.dtype == np.uint64 else given).astype(np.int64)
        executor, states, _ = self._executor()
        found = in_parts(
            lambda part: executor.first_illegal(states[part], checked[part]), self.size, self._threads
        )
        if max(found) >= 0:
            row = executor.first_illegal(states, checked)
            seat, legal = int(self._field("current")[row]), int(self._field("legal")[row])
            raise refusal(int(given[row]), seat, legal, f"row {row}: ")
        return checked

    def _apply(self, actions: Vector, out: Observed | None = None) -> Outcome:
        """Take legal actions. If observations and masks are given, fill them too."""
        rewards, done = np.empty((self.size, self._rules.players)), np.empty(self.size, np.bool_)
        self._endings = endings = np.empty(self.size, np.int8)
        mode, journal = (self._reward, self._autoreset), self._journal
        before = journal and journal.before_step(self._states, actions)
        executor, states, rules = self._executor()

        def step(part: slice) -> None:
            results, own = (rewards[part], done[part], endings[part]), out and (out[0][part], out[1][part])
            executor.step(states[part], rules, actions[part], mode, results, own)

        in_parts(step, self.size, self._threads)
        if journal and before:
            journal.after_step(self._states, before, endings)
        return rewards, done


def _can_fill(array: object, shape: tuple[int, int]) -> bool:
    return (
        isinstance(array, np.ndarray)
        and (array.shape, array.dtype) == (shape, np.int8)
        and array.flags.carray
    )
