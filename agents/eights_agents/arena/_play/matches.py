"""A list of matches and their outcomes, and playing them one after another through Games."""

import time
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_agents.arena._play.match import Match
from eights_agents.arena._play.roster import Roster
from eights_agents.arena._statistics.schedule import Ints
from eights_agents.arena._statistics.streams import agent_seed
from eights_agents.arena._statistics.tally import FORFEITS, Forfeit, Tally
from eights_env import Game
from eights_env._agent import BotFault, Cause
from eights_env._engine.api import ENDINGS
from eights_env.records import Record


def unasked(cause: Cause) -> BotFault:
    return BotFault("was not asked, since it kept failing", cause)


class Lapse(NamedTuple):
    """A bot's fault in an earlier attempt at a match."""

    fault: BotFault
    seat: int
    move: int  # how many the seat had made
    actions: list[int]  # of that attempt; none if it failed as the match began


class Matches:
    """`seating` (games, seats) gives the agent in each seat, and `seeds` (games,) the deals.

    `play` fills in the arrays below, and the counts, seconds and forfeits of `tally`.
    """

    def __init__(
        self,
        roster: Roster,
        seating: Ints,
        seeds: NDArray[np.uint64],
        run_seed: int,
        first: int,
        record: bool,
        dismissed: Mapping[int, Cause],
    ) -> None:
        self._roster, self._rules, self._seating, self._seeds = roster, roster.rules, seating, seeds
        self._run_seed, self._first, self._record = run_seed, first, record
        self._dismissed = {agent: unasked(cause) for agent, cause in dismissed.items()}
        self._reasons: dict[int, str] = {}  # by match, for those forfeited
        self.winners = np.zeros(seating.shape, np.bool_)
        self.scores = np.zeros(seating.shape, np.int64)
        self.dealers = np.zeros(len(seating), np.int64)  # of the first hand
        self.endings = np.zeros((len(seating), len(ENDINGS)), np.int64)  # how many hands ended in each way
        self.forfeited_by = np.full(len(seating), -1)  # the agent
        self.tally = Tally.empty(len(roster.entrants))
        self.records: list[str] = []
        self.lapses: dict[int, Lapse] = {}  # by match; each is a forfeit even if it does not happen again

    @property
    def finishers(self) -> frozenset[int]:
        """The agents of the matches that nobody forfeited."""
        return frozenset(np.bincount(self._seating[self.forfeited_by < 0].ravel()).nonzero()[0].tolist())

    def play(self) -> None:
        for index in range(len(self._seating)):
            match = self.begin(index)
            fault = self._play_one(index, match)
            if not fault and (lapse := self.lapses.get(index)):
                match = self._up_to(lapse, index, lapse.actions or match.actions)
                fault = None if match.game.done else lapse.fault
            if fault:
                game = match.game
                self._count_forfeit(index, match.agents[game.current], fault, len(game.view().history) - 1)
                game.forfeit()
            self.enter(index, match)

    def begin(self, index: int) -> Match:
        return Match(self._rules, int(self._seeds[index]), self._seating[index].tolist())

    def seed_for(self, index: int, seat: int) -> int:
        return agent_seed(self._run_seed, self._first + index, seat)

    def enter(self, index: int, match: Match) -> None:
        """Count a match that is over. Enter them in order."""
        game, tally = match.game, self.tally
        self.dealers[index] = match.first_dealer
        self.winners[index, list(game.winners)], self.scores[index] = True, game.scores
        for result in game.results:
            self.endings[index, ENDINGS.index(result.ending)] += 1
        tally.hand_lengths.update(each.moves for each in game.results if each.ending != "forfeit")
        for seat, agent in enumerate(match.agents):
            tally.counts["moves"][agent] += match.moves[seat]
            tally.counts["needless_draws"][agent] += match.needless_draws[seat]
            tally.seconds[agent] += match.seconds[seat]
            tally.largest_hands[agent] = max(tally.largest_hands[agent], match.largest_hands[seat])
        if self._is_kept(index):
            self._keep(index, game)

    def _play_one(self, index: int, match: Match) -> BotFault | None:
        """To its end, or to the fault of the seat to move."""
        players = {
            seat: self._roster.player(agent, copy_number)
            for seat, (agent, copy_number) in enumerate(match.instances)
            if agent not in self._dismissed
        }
        for seat, player in players.items():
            player.reset(self.seed_for(index, seat))
        while not match.game.done:
            view = match.game.view()
            if view.seat not in players:
                return self._dismissed[match.agents[view.seat]]
            started = time.perf_counter()
            try:
                action = players[view.seat].move(view)
            except BotFault as fault:
                return fault
            match.seconds[view.seat] += time.perf_counter() - started
            match.step(action)
        return None

    def _up_to(self, lapse: Lapse, index: int, actions: list[int]) -> Match:
        match = self.begin(index)
        for action in actions:
            if match.game.current == lapse.seat and match.moves[lapse.seat] == lapse.move:
                break
            match.step(action)
        return match

    def _count_forfeit(self, index: int, agent: int, fault: BotFault, moves_in_hand: int) -> None:
        self.forfeited_by[index], self._reasons[index] = agent, fault.message
        self.tally.counts[FORFEITS + fault.cause][agent] += 1
        self.tally.counts["abandoned_moves"][agent] += moves_in_hand
        self.tally.counts["unasked"][agent] += fault is self._dismissed.get(agent)
        self._roster.on_forfeit(agent, fault.message)

    def _is_kept(self, index: int) -> bool:
        return self._record or (
            index in self._reasons and self.forfeited_by[index] not in self.tally.forfeits
        )

    def _keep(self, index: int, game: Game) -> None:
        names = self._roster.names
        text = Record.from_game(game, [names[agent] for agent in self._seating[index]]).to_text()
        if self._record:
            self.records.append(text)
        if index in self._reasons:
            forfeit = Forfeit(self._first + index, self._reasons[index], text)
            self.tally.forfeits.setdefault(int(self.forfeited_by[index]), forfeit)
