"""The unit of work: a stretch of deals, whose outcome does not depend on where or when it is played.

Progress is shown and saved, and a verdict is looked for, after each unit, so one should take a few seconds at
most. But its size fixes the random choices of bots that play in batches, so neither the clock nor the workers
may decide it. Its cost is estimated from counts instead.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from eights_agents._policy import PolicyAgent
from eights_agents.arena._play.roster import Roster
from eights_agents.arena._statistics.tally import Tally
from eights_env import Batch, Rules
from eights_env._agent import Cause, Player, named_agent
from eights_env._rollout import OVER, Rollout

MOST_SIDE_BY_SIDE = 128  # matches
_UNIT_SECONDS = 3.3
_TRIAL_DEALS, _TRIAL_STEPS = 32, 160


class Unit(NamedTuple):
    seed: int  # the run's
    first: int
    deals: int
    batched: bool
    record: bool
    dismissed: Mapping[int, Cause] = {}  # agents that forfeit without being asked
    pair: tuple[int, ...] = ()  # in a league, the agents that play it, as if they were the whole roster


class Played(NamedTuple):
    unit: Unit
    tally: Tally
    records: bytes  # lines of a record file, if the unit asked for them
    finishers: frozenset[int]  # the agents that saw a match to its end


class UnitSizes(NamedTuple):
    """In deals. A unit is half of all that came before it, within these bounds."""

    first: int
    most: int

    def split(self, whole: Unit) -> Iterator[Unit]:
        """Cut up the deals of `whole`, which begins where a unit does."""
        first, end = whole.first, whole.first + whole.deals
        while first < end:
            deals = min(max(self.first, first // 2), self.most, end - first)
            yield whole._replace(first=first, deals=deals)
            first += deals


def unit_sizes(roster: Roster, batched: bool, games: int, comparing: bool = False) -> UnitSizes:
    """Return the sizes for a run of about `games`."""
    all_ours = all(entrant.ours for entrant in roster.entrants)
    # Every unit ends with many small steps for its longest matches, so large units are cheaper.
    large = min(max(games // 2, 4096), max(games // 16, 8192), 16384) if all_ours else min(games // 8, 4096)
    efficient = min(max(large, 64), max(256, 2**18 // _hands_in_match(roster.rules)))
    if not batched:
        most = MOST_SIDE_BY_SIDE if roster.shares_round_trips() else 1
    elif _affordable_games(roster, roster.rules.max_moves) >= min(efficient, games):
        most = efficient
    else:
        most = min(efficient, _affordable_games(roster, _moves_in_hand(roster)))
    # Nothing tells how slow a user's bot is, or whether it answers at all.
    first = 1 if not all_ours else min(most, 64) if comparing and most < efficient else most
    first = min(most, max([first, *(2 * each.agent.concurrency for each in roster.models.values())]))
    return UnitSizes(math.ceil(first / roster.schedule.legs), math.ceil(most / roster.schedule.legs))


def _affordable_games(roster: Roster, moves_in_hand: float) -> int:
    call_costs, row_costs = zip(*(_cost(roster, agent) for agent in roster.agents), strict=True)
    hands = _hands_in_match(roster.rules)
    moves = hands * moves_in_hand
    # The calls go on until the longest match ends, however few the games. So the games may always cost as much
    # as the calls: fewer would slow the run far more than they hastened its reports.
    calls = moves * (1 + 2 / math.sqrt(hands)) * float(sum(call_costs))
    return math.ceil(max(_UNIT_SECONDS - calls, calls) / (moves * float(sum(row_costs)) / len(row_costs)))


def _cost(roster: Roster, agent: int) -> tuple[float, float]:
    """Return rough seconds for a call to an agent's `act_batch` and for each row, on an ordinary core."""
    if not roster.entrants[agent].ours:
        return 100e-6, 1e-6
    if not isinstance(bot := roster.player(agent).agent, PolicyAgent):
        return 35e-6, 0.3e-6
    weights = sum(tensor.size for tensor in bot.weights.network_for(roster.rules).tensors.values())
    return 250e-6, 0.3e-6 + 3e-11 * weights


def _hands_in_match(rules: Rules) -> int:
    """Return a rough estimate of the hands in a match."""
    target = rules.target or 0
    return max(1, min(rules.max_hands, target * rules.players if rules.scoring == "wins" else target // 20))


def _moves_in_hand(roster: Roster) -> float:
    """Return the mean length of a hand in a short trial on fixed deals. `random` stands in for users' bots."""
    players = [
        roster.player(agent) if entrant.ours else Player(named_agent("random"), trusted=True)
        for agent, entrant in enumerate(roster.entrants)
    ]
    for player in players:
        player.reset(0)
    tables = np.linspace(0, roster.schedule.tables - 1, _TRIAL_DEALS).round().astype(np.int64)
    seating = np.take_along_axis(roster.schedule.members[tables], roster.schedule.chairs[tables], axis=1)
    rollout, hands = Rollout(Batch(roster.rules, _TRIAL_DEALS, seed=0, autoreset=False), players), 0
    for step in range(_TRIAL_STEPS):
        (rows,) = (rollout.movers == OVER).nonzero()
        hands += int(rollout.endings[rows].sum())
        rollout.start(rows, (rows + step * _TRIAL_DEALS).astype(np.uint64), seating[rows])
        rollout.play(stragglers=_TRIAL_DEALS)  # one move in each row
    hands += int(rollout.endings.sum())
    return min(roster.rules.max_moves, _TRIAL_DEALS * _TRIAL_STEPS / max(hands, 1))
