"""A list of matches and their outcomes, and playing them move by move."""

from collections import Counter
from collections.abc import Mapping
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from eights_agents.arena._play.patience import ONCE_PROVED, cost_of
from eights_agents.arena._play.roster import Roster
from eights_agents.arena._statistics.schedule import Ints
from eights_agents.arena._statistics.streams import agent_seed
from eights_agents.arena._statistics.tally import FORFEITS, Forfeit, Tally
from eights_env import Game, View
from eights_env._agent import BotFault, Cause, Declarations, Player
from eights_env._engine.api import ENDINGS
from eights_env._rollout import Match, play_matches
from eights_env.records import Record

MOST_SIDE_BY_SIDE = 128  # matches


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
        self._spent = Counter[int]()  # the patience that each agent has used up since it last did well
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
        total = len(self._seating)
        side_by_side = not self._dismissed and self._roster.shares_round_trips()
        for start in range(0, total, MOST_SIDE_BY_SIDE):
            indices = range(start, min(start + MOST_SIDE_BY_SIDE, total))
            matches = self._side_by_side(indices) if side_by_side else list(map(self._alone, indices))
            counts = np.array([match.counts for match in matches])
            self._add_counts(self._seating[indices], counts)
            for index, match in zip(indices, matches, strict=True):
                self._enter(index, match)

    def _alone(self, index: int) -> Match:
        match = self._match(index, 0)
        play_matches([match])
        if match.fault:
            self._note_failure(int(self._seating[index, match.game.current]), match.fault)
        else:
            for agent in self._seating[index].tolist():
                self._spent[agent] = 0
        return match

    def _side_by_side(self, indices: range) -> list[Match]:
        matches = [self._match(index, lane) for lane, index in enumerate(indices)]
        if not (broken := play_matches(matches)):
            return matches
        # A crash or a hang took every match's memory with it. Alone, each is charged for its own faults.
        again = list(map(self._alone, indices))
        if not any(match.fault for match in again):  # it did happen, though it does not repeat
            again[matches.index(broken)] = broken
        return again

    def _match(self, index: int, lane: int) -> Match:
        """Matches that are in play at once have different lanes."""
        seating, players = self._seating[index].tolist(), []
        for seat, agent in enumerate(seating):
            number = self._roster.number_at(seating, seat)
            if self._roster.entrants[agent].ours:  # each needs its own random choices
                number += lane * len(seating)
            fault = self._dismissed.get(agent)
            players.append(absent_player(fault) if fault else self._roster.player(agent, number))
        seeds = [agent_seed(self._run_seed, self._first + index, seat) for seat in range(len(seating))]
        game = Game(self._rules, int(self._seeds[index]))
        self.dealers[index] = game.dealer
        return Match(game, players, seeds, [lane] * len(seating))

    def _enter(self, index: int, match: Match) -> None:
        """Count a match that is over, or that has stopped at a fault."""
        game, seating = match.game, self._seating[index].tolist()
        if match.fault:
            self._count_forfeit(index, seating[game.current], match.fault, len(game.view().history) - 1)
            game.forfeit()
        self.winners[index, list(game.winners)], self.scores[index] = True, game.scores
        for result in game.results:
            self.endings[index, ENDINGS.index(result.ending)] += 1
        self.tally.hand_lengths.update(each.moves for each in game.results if each.ending != "forfeit")
        for agent, seconds in zip(seating, match.seconds, strict=True):
            self.tally.seconds[agent] += seconds
        if self._is_kept(index):
            self._keep(index, game)

    def _add_counts(self, seating: Ints, counts: Ints) -> None:
        """Add `counts` (games, 3, seats), as in `Rollout.counts`, to the agents of `seating` (games, seats)."""
        moves, needless_draws, largest_hands = np.moveaxis(counts, 1, 0)
        for agent in np.unique(seating).tolist():
            own = seating == agent
            self.tally.counts["moves"][agent] += int(moves[own].sum())
            self.tally.counts["needless_draws"][agent] += int(needless_draws[own].sum())
            held = max(int(largest_hands[own].max()), self._rules.cards_dealt)
            self.tally.largest_hands[agent] = max(self.tally.largest_hands[agent], held)

    def _note_failure(self, agent: int, fault: BotFault) -> None:
        """A bot that breaks down in a large unit would be waited for, or restarted, thousands of times."""
        self._roster.on_forfeit(agent, fault.message)
        if fault.cause in ("timeout", "exit", "flood") and agent not in self._dismissed:
            self._spent[agent] += cost_of(fault.cause)
            if self._spent[agent] >= ONCE_PROVED:
                self._dismissed[agent] = unasked(fault.cause)

    def _count_forfeit(self, index: int, agent: int, fault: BotFault, moves_in_hand: int) -> None:
        if self._roster.entrants[agent].ours:
            raise RuntimeError(f"{self._roster.names[agent]} {fault.message}")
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


def absent_player(fault: BotFault) -> Player:
    """Sits in for a dismissed agent, and fails with this fault at its first move."""

    def act(view: View) -> NoReturn:
        raise fault.with_traceback(None)

    return Player(act, trusted=True, declared=Declarations(batched=True, per_seat=False))
