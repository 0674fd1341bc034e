"""Playing a list of matches side by side through a Batch."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_agents.arena._play import bookkeeping as books
from eights_agents.arena._play.matches import Matches, unasked
from eights_agents.arena._play.patience import ONCE_PROVED, cost_of
from eights_agents.arena._statistics.schedule import Ints
from eights_agents.arena._statistics.streams import agent_seed
from eights_env import Batch, Game, observation
from eights_env._access import states_of, step_unchecked
from eights_env._agent import BotFault, illegal
from eights_env._engine.api import FORFEIT, pack_rules, set_bits
from eights_env.cards import NUM_ACTIONS

# Enough to spread the cost of a call to a network, and few enough to stay in the processor's cache.
_ROWS_FOR_AN_AGENT = 2048

_Answers = tuple[Ints, dict[int, BotFault]]  # (rows,) choices, legal or not, and faults in place of some


class BatchedMatches(Matches):
    """Each step calls each agent once, on the rows in which it is to move."""

    def play(self) -> None:
        agents = np.unique(self._seating).tolist()
        players = {agent: self._roster.player(agent) for agent in agents if agent not in self._dismissed}
        for agent, player in players.items():
            player.reset(agent_seed(self._run_seed, self._first, agent))
        self._too_slow: set[int] = set()  # agents that answer for one row in time, but not for many
        self._spent = Counter[int]()  # the patience that each agent has used up since it last answered
        total = len(self._seeds)
        size = min(total, _ROWS_FOR_AN_AGENT * max(2, len(agents)))
        self._seen, self._masks = (
            np.empty((size, observation.layout_for(self._rules).size), np.int8),
            np.empty((size, NUM_ACTIONS), np.int8),
        )
        self._log = _ActionLog(self._record or not all(entrant.ours for entrant in self._roster.entrants))

        self._lengths = np.zeros(self._rules.max_moves + 1, np.int64)
        self._largest = np.full(len(self._roster.entrants), self._rules.cards_dealt, np.int64)

        batch = Batch(self._rules, size, seed=0, autoreset=False)
        for player in players.values():
            player.join(batch)
        games = np.full(size, -1)  # the match in each row
        begun = 0
        while begun < total or games.max() >= 0:
            free = np.flatnonzero(games < 0)[: total - begun]
            games[free] = np.arange(begun, begun + len(free))
            begun += len(free)
            batch.reset(free, self._seeds[games[free]])
            self.dealers[games[free]] = batch.dealer[free]
            if games.min() < 0:  # idle rows would slow every step of the longest matches
                batch, games = batch.take(games >= 0), games[games >= 0]
            over = self._play_until_over(batch, games, len(games) / (16 if begun < total else 3))
            self.winners[games[over]], self.scores[games[over]] = batch.winners[over], batch.scores[over]
            games[over] = -1
        self.tally.hand_lengths.update({int(at): int(self._lengths[at]) for at in self._lengths.nonzero()[0]})
        self.tally.largest_hands.update({agent: int(self._largest[agent]) for agent in agents})

        for index in range(total) if self._record else sorted(self._reasons):
            if self._is_kept(index):
                self._keep(index, self._replayed(index))

    def _play_until_over(self, batch: Batch, games: Ints, enough: float) -> NDArray[np.bool_]:
        """Return (rows,) which matches are over, once `enough` are."""
        states, seating, agents = states_of(batch), self._seating[games], len(self._roster.entrants)
        own_rows, own_counts = np.empty((agents, len(games)), np.int64), np.empty(agents, np.int64)
        packed, scratch, moves = pack_rules(self._rules), np.empty(1, states.dtype), np.empty_like(games)
        self._log.begin(games)
        while books.sort_by_mover(states, seating, own_rows, own_counts) < enough:
            actions = np.full(len(games), -1)
            for agent, count in enumerate(own_counts.tolist()):
                if not count:
                    continue
                rows = own_rows[agent, :count]
                chosen, faults = self._ask(batch, agent, rows)
                forfeits, needless = books.accept(states, rows, chosen, actions)
                self.tally.counts["moves"][agent] += count - forfeits
                self.tally.counts["needless_draws"][agent] += needless
                for place in (actions[rows] == FORFEIT).nonzero()[0].tolist() if forfeits else ():
                    state = states[rows[place]]
                    fault = faults.get(place) or illegal(int(chosen[place]), set_bits(int(state["legal"])))
                    if self._roster.entrants[agent].ours:
                        raise RuntimeError(f"{self._roster.names[agent]} {fault.message}")
                    self._count_forfeit(int(games[rows[place]]), agent, fault, int(state["moves"]))
            self._log.add(actions)
            books.look_ahead(states, packed, seating, actions, scratch, moves, self._largest)
            step_unchecked(batch, actions)
            books.count_endings(batch.endings, games, moves, self.endings, self._lengths)
        return batch.done

    def _ask(self, batch: Batch, agent: int, rows: Ints) -> _Answers:
        if agent in self._dismissed:
            return np.full(len(rows), -1), dict.fromkeys(range(len(rows)), self._dismissed[agent])
        player, ours = self._roster.player(agent), self._roster.entrants[agent].ours
        context = player.context(batch, rows)
        if agent in self._too_slow:
            return self._ask_row_by_row(batch, agent, rows, context)
        # Another's bot gets arrays of its own, since it may keep them.
        seen = batch.observe(rows, out=(self._seen[: len(rows)], self._masks[: len(rows)]) if ours else None)
        started = time.perf_counter()
        try:
            chosen = player.answers(*seen, **context)
        except BotFault as fault:
            return self._after_failure(batch, agent, rows, context, fault)
        self.tally.seconds[agent] += time.perf_counter() - started
        self._spent[agent] = 0
        return chosen, {}

    def _after_failure(
        self, batch: Batch, agent: int, rows: Ints, context: dict[str, Any], fault: BotFault
    ) -> _Answers:
        """Find which of the matches in a failed call it fails on."""
        # One that remembers would see a move twice.
        if len(rows) > 1 and not self._roster.player(agent).needs.slots:
            chosen, faults = self._ask_row_by_row(batch, agent, rows, context)
            if faults:
                return chosen, faults
            if fault.cause == "timeout":  # which is for one move, so being slow over many is no fault
                self._too_slow.add(agent)
                return chosen, faults
        else:
            self._note_failure(agent, fault)
        return np.full(len(rows), -1), dict.fromkeys(range(len(rows)), fault)

    def _ask_row_by_row(self, batch: Batch, agent: int, rows: Ints, context: dict[str, Any]) -> _Answers:
        (seen, masks), chosen, faults = batch.observe(rows), np.full(len(rows), -1), {}
        for row in range(len(rows)):
            if agent in self._dismissed:
                faults[row] = self._dismissed[agent]
                continue
            player, started = self._roster.player(agent), time.perf_counter()
            part = {word: values[row : row + 1] for word, values in context.items()}
            try:
                chosen[row] = player.answers(seen[row : row + 1], masks[row : row + 1], **part)[0]
            except BotFault as fault:
                faults[row] = BotFault(fault.message, fault.cause)  # without the frames of its traceback
                self._note_failure(agent, fault)
            else:
                self.tally.seconds[agent] += time.perf_counter() - started
                self._spent[agent] = 0
        return chosen, faults

    def _note_failure(self, agent: int, fault: BotFault) -> None:
        """A bot that breaks down in a large unit would be waited for, or restarted, thousands of times."""
        self._roster.on_forfeit(agent, fault.message)
        if fault.cause in ("timeout", "exit", "flood"):
            self._spent[agent] += cost_of(fault.cause)
            if self._spent[agent] >= ONCE_PROVED:
                self._dismissed[agent] = unasked(fault.cause)

    def _replayed(self, index: int) -> Game:
        game = Game(self._rules, int(self._seeds[index]))
        for action in self._log.of(index):
            if action == FORFEIT:
                game.forfeit()
            else:
                game.step(action)
        return game


class _ActionLog:
    """A batch keeps no past, so a match is recorded by playing its actions again."""

    def __init__(self, wanted: bool) -> None:
        self._wanted = wanted
        self._stretches: list[tuple[Ints, bytearray]] = []  # the match in each row, and (steps, rows) actions

    def begin(self, games: Ints) -> None:
        if self._wanted:
            self._stretches.append((games.copy(), bytearray()))

    def add(self, actions: Ints) -> None:
        if self._wanted:
            self._stretches[-1][1].extend(actions.astype(np.int8).tobytes())

    def of(self, index: int) -> Iterator[int]:
        for games, actions in self._stretches:
            for row in (games == index).nonzero()[0]:
                column = np.frombuffer(actions, np.int8)[row :: len(games)]
                yield from column[column >= 0].tolist()
