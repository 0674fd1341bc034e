"""Playing a list of matches: all together through a Batch, or one after another through Games."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_agents._batched import Bytes
from eights_agents._outside.faults import CAUSES, BotFault
from eights_agents._outside.protocol import action_id
from eights_agents.arena._roster import Roster
from eights_agents.arena._schedule import Ints
from eights_agents.arena._streams import agent_seed
from eights_agents.arena._tally import ABANDONED_MOVES, FIRST_CAUSE, MOVES, NEEDLESS_DRAWS, Forfeit, Tally
from eights_env import Batch, Game, observation
from eights_env._agent import reset_agent
from eights_env._engine.cardsets import ALL_CARDS, set_bits
from eights_env._engine.state import ENDINGS, FORFEIT, STATE
from eights_env.cards import DRAW, NUM_ACTIONS, action_text, cards_text
from eights_env.records import Record

# Rows observed at a time. More would leave the processor's cache, and gain a network nothing.
_MOST_ROWS_A_CALL = 4096


class Matches:
    """`seating` (games, seats) gives the agent in each seat, and `seeds` (games,) the deals.

    Playing fills in the arrays below, and the counts, seconds and forfeits of `tally`.
    """

    def __init__(
        self,
        roster: Roster,
        seating: Ints,
        seeds: NDArray[np.uint64],
        run_seed: int,
        first: int,
        record: bool,
    ) -> None:
        self._roster, self._rules, self._seating, self._seeds = roster, roster.rules, seating, seeds
        self._run_seed, self._first, self._record = run_seed, first, record
        self.winners = np.zeros(seating.shape, np.bool_)
        self.scores = np.zeros(seating.shape, np.int64)
        self.dealers = np.zeros(len(seating), np.int64)  # of the first hand
        self.endings = np.zeros((len(seating), len(ENDINGS)), np.int64)  # how many hands ended in each way
        self.forfeited_by = np.full(len(seating), -1)  # the agent
        self.tally = Tally.empty(len(roster.entrants))
        self.records: list[str] = []

    def play_in_turn(self) -> None:
        for index, agents in enumerate(self._seating.tolist()):
            game = Game(self._rules, int(self._seeds[index]))
            self.dealers[index] = game.dealer
            reason = self._play(game, index, agents)
            self.winners[index, list(game.winners)], self.scores[index] = True, game.scores
            for result in game.results:
                self.endings[index, ENDINGS.index(result.ending)] += 1
            if reason:
                self._keep_forfeit(index, reason, lambda game=game: game)  # type: ignore[misc]
            if self._record:
                self.records.append(self._text(game, index))

    def _play(self, game: Game, index: int, agents: list[int]) -> str | None:
        """Play one match. Return the reason for a forfeit, if there is one."""
        players = [
            self._roster.player(agent, agents[:seat].count(agent)) for seat, agent in enumerate(agents)
        ]
        for seat, player in enumerate(players):
            reset_agent(player, agent_seed(self._run_seed, self._first + index, seat))
        moves, needless, seconds = ([0.0] * len(agents) for _ in range(3))
        reason = None
        while not game.done:
            seat, legal, view = game.current, game._legal, game.view()
            started = time.perf_counter()
            try:
                action = action_id(players[seat].act(view))
                if not legal >> action & 1:
                    raise _illegal(action, legal)
            except BotFault as fault:
                reason = self._count_forfeit(index, agents[seat], fault, int(game._state["moves"][0]))
                game.forfeit()
                break
            seconds[seat] += time.perf_counter() - started
            moves[seat] += 1
            needless[seat] += action == DRAW and legal & ALL_CARDS != 0
            game.step(action)
        for seat, agent in enumerate(agents):
            self.tally.counts[agent, MOVES] += int(moves[seat])
            self.tally.counts[agent, NEEDLESS_DRAWS] += int(needless[seat])
            self.tally.seconds[agent] += seconds[seat]
        return reason

    def play_together(self) -> None:
        agents = np.unique(self._seating).tolist()
        for agent in agents:
            reset_agent(self._roster.player(agent), agent_seed(self._run_seed, self._first, agent))
        batch = Batch(self._rules, len(self._seeds), seed=0, autoreset=False)
        batch.reset(seeds=self._seeds)
        self.dealers[:] = batch._states["dealer"]
        self._buffers = tuple(
            np.empty((_MOST_ROWS_A_CALL, width), np.int8) for width in (observation.SIZE, NUM_ACTIONS)
        )
        self._reasons: dict[int, str] = {}
        self._log = _ActionLog(self._record or not all(entrant.ours for entrant in self._roster.entrants))

        games = np.arange(len(self._seeds))  # the match in each row
        while True:
            over = self._play_until_some_end(batch, games, agents)
            self.winners[games[over]], self.scores[games[over]] = batch.winners[over], batch.scores[over]
            if over.all():
                break
            # Matches differ greatly in length, and finished rows would slow every step of the longest.
            games, rows = games[~over], batch._states.view(np.int64).reshape(len(over), -1)[~over]
            batch = Batch._from_states(self._rules, rows.view(STATE)[:, 0], seed=0, autoreset=False)

        for index, reason in sorted(self._reasons.items()):
            self._keep_forfeit(index, reason, lambda index=index: self._replayed(index))  # type: ignore[misc]
        if self._record:
            self.records += (self._text(self._replayed(index), index) for index in range(len(self._seeds)))

    def _play_until_some_end(self, batch: Batch, games: Ints, agents: list[int]) -> NDArray[np.bool_]:
        """Return (rows,) which matches are over."""
        states, seating = batch._states, self._seating[games].astype(np.int8).ravel()
        row_starts = np.arange(len(games)) * self._rules.players
        over = np.zeros(len(games), np.bool_)
        self._log.begin(games)
        while 2 * np.count_nonzero(over) < len(games):
            movers = np.where(over, -1, seating[row_starts + states["current"]])
            actions = np.full(len(games), -1)
            for agent in agents:
                own = np.flatnonzero(movers == agent)
                for start in range(0, len(own), _MOST_ROWS_A_CALL):
                    rows = own[start : start + _MOST_ROWS_A_CALL]
                    actions[rows] = self._choose(batch, games, agent, rows)
            self._log.add(actions)
            _, over = batch._apply(actions)
            ended = np.flatnonzero(batch.endings)
            self.endings[games[ended], batch.endings[ended]] += 1
        return over

    def _choose(self, batch: Batch, games: Ints, agent: int, rows: Ints) -> Ints:
        """(rows,) legal actions, or FORFEIT."""
        player, ours, legal = (
            self._roster.player(agent),
            self._roster.entrants[agent].ours,
            batch._states["legal"][rows],
        )
        if ours:
            seen = batch.observe(rows, out=(self._buffers[0][: len(rows)], self._buffers[1][: len(rows)]))
        else:
            seen = batch.observe(rows)  # it may keep them
        started = time.perf_counter()
        faults: dict[int, BotFault] = {}
        try:
            actions: Ints = player.act_batch(*seen)
        except BotFault as fault:
            actions, faults = _ask_row_by_row(player, *batch.observe(rows), fault)
        else:
            self.tally.seconds[agent] += time.perf_counter() - started

        # A shift by a negative number, or by 64 or more, gives 0.
        for place in np.flatnonzero(legal >> actions & 1 == 0).tolist():
            problem = faults.get(place) or _illegal(int(actions[place]), int(legal[place]))
            if ours:
                raise RuntimeError(f"{self._roster.names[agent]} {problem.message}")
            index, moves = int(games[rows[place]]), int(batch._states["moves"][rows[place]])
            self._reasons[index] = self._count_forfeit(index, agent, problem, moves)
            self.tally.counts[agent, MOVES] -= 1
            actions[place] = FORFEIT
        self.tally.counts[agent, MOVES] += len(rows)
        self.tally.counts[agent, NEEDLESS_DRAWS] += np.count_nonzero(
            (actions == DRAW) & (legal & ALL_CARDS != 0)
        )
        return actions

    def _count_forfeit(self, index: int, agent: int, fault: BotFault, moves_in_hand: int) -> str:
        self.forfeited_by[index] = agent
        self.tally.counts[agent, FIRST_CAUSE + CAUSES.index(fault.cause)] += 1
        self.tally.counts[agent, ABANDONED_MOVES] += moves_in_hand
        return fault.message

    def _keep_forfeit(self, index: int, reason: str, game: Callable[[], Game]) -> None:
        agent = int(self.forfeited_by[index])
        if agent not in self.tally.forfeits:
            self.tally.forfeits[agent] = Forfeit(self._first + index, reason, self._text(game(), index))

    def _replayed(self, index: int) -> Game:
        game = Game(self._rules, int(self._seeds[index]))
        for action in self._log.of(index):
            if action == FORFEIT:
                game.forfeit()
            else:
                game.step(action)
        return game

    def _text(self, game: Game, index: int) -> str:
        names = self._roster.names
        return Record.from_game(game, [names[agent] for agent in self._seating[index]]).to_text()


class _ActionLog:
    """A batch keeps no past, so a match is recorded by playing its actions again."""

    def __init__(self, wanted: bool) -> None:
        self._wanted = wanted
        self._stretches: list[tuple[Ints, bytearray]] = []  # the match in each row, and (steps, rows) actions

    def begin(self, games: Ints) -> None:
        self._stretches.append((games, bytearray()))

    def add(self, actions: Ints) -> None:
        if self._wanted:
            self._stretches[-1][1].extend(actions.astype(np.int8).data)

    def of(self, index: int) -> Iterator[int]:
        for games, actions in self._stretches:
            row = np.searchsorted(games, index)
            if row < len(games) and games[row] == index:
                column = np.frombuffer(actions, np.int8)[row :: len(games)]
                yield from column[column >= 0].tolist()


def _ask_row_by_row(
    player: Any, seen: Bytes, masks: Bytes, fault: BotFault
) -> tuple[Ints, dict[int, BotFault]]:
    """After a call for many matches has failed, find which of them it fails on. Their action is -1."""
    actions, faults = np.full(len(masks), -1), {}
    for row in range(len(masks) if len(masks) > 1 else 0):
        try:
            actions[row] = player.act_batch(seen[row : row + 1], masks[row : row + 1])[0]
        except BotFault as own:
            faults[row] = BotFault(own.cause, own.message)  # without the frames that its traceback holds
    # A timeout is for one move, so a slow answer for many is no fault. Anything else is, even if it never recurs.
    if faults or (fault.cause == "timeout" and len(masks) > 1):
        return actions, faults
    return np.full(len(masks), -1), dict.fromkeys(range(len(masks)), fault)


def _illegal(action: int, legal: int) -> BotFault:
    shown = action_text(action) if 0 <= action < NUM_ACTIONS else action
    return BotFault("illegal", f"chose {shown} when it could choose only from {cards_text(set_bits(legal))}")
