"""A list of matches and their outcomes, and playing them one after another through Games."""

import time
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from eights_agents.arena._play.roster import Roster
from eights_agents.arena._statistics.schedule import Ints
from eights_agents.arena._statistics.streams import agent_seed
from eights_agents.arena._statistics.tally import FORFEITS, Forfeit, Tally
from eights_env import Game
from eights_env._agent import BotFault, Cause
from eights_env._engine.api import ENDINGS
from eights_env.cards import DRAW, NUM_CARDS
from eights_env.records import Record


def unasked(cause: Cause) -> BotFault:
    return BotFault("was not asked, since it kept failing", cause)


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

    @property
    def finishers(self) -> frozenset[int]:
        """The agents of the matches that nobody forfeited."""
        return frozenset(np.bincount(self._seating[self.forfeited_by < 0].ravel()).nonzero()[0].tolist())

    def play(self) -> None:
        for index, agents in enumerate(self._seating.tolist()):
            game = Game(self._rules, int(self._seeds[index]))
            self.dealers[index] = game.dealer
            self._play_one(game, index, agents)
            self.winners[index, list(game.winners)], self.scores[index] = True, game.scores
            for result in game.results:
                self.endings[index, ENDINGS.index(result.ending)] += 1
            self.tally.hand_lengths.update(each.moves for each in game.results if each.ending != "forfeit")
            if self._is_kept(index):
                self._keep(index, game)

    def _play_one(self, game: Game, index: int, agents: list[int]) -> None:
        players = {
            seat: self._roster.player(agent, agents[:seat].count(agent))
            for seat, agent in enumerate(agents)
            if agent not in self._dismissed
        }
        for seat, player in players.items():
            player.reset(agent_seed(self._run_seed, self._first + index, seat))
        fault = None
        moves, needless, seconds = [0] * len(agents), [0] * len(agents), [0.0] * len(agents)
        largest = [self._rules.cards_dealt] * len(agents)
        while not game.done:
            seat, view = game.current, game.view()
            if seat not in players:
                fault = self._dismissed[agents[seat]]
                break
            started = time.perf_counter()
            try:
                action = players[seat].move(view)
            except BotFault as raised:
                fault = raised
                break
            seconds[seat] += time.perf_counter() - started
            moves[seat] += 1
            needless[seat] += action == DRAW and view.legal_actions[0] < NUM_CARDS
            game.step(action)
            if action == DRAW or self._rules.last_card_penalty:
                played = (game.hand_number > view.hand_number and game.last_hand()) or game
                largest[seat] = max(largest[seat], len(played.hands[seat]))
        if fault:
            self._count_forfeit(index, agents[game.current], fault, len(game.view().history) - 1)
            game.forfeit()
        for seat, agent in enumerate(agents):
            self.tally.counts["moves"][agent] += moves[seat]
            self.tally.counts["needless_draws"][agent] += needless[seat]
            self.tally.seconds[agent] += seconds[seat]
            self.tally.largest_hands[agent] = max(self.tally.largest_hands[agent], largest[seat])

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
