"""How many games make a unit of work.

Progress is shown and saved, and a verdict is looked for, after each unit, so one should take a few seconds at
most. But its size fixes the random choices of bots that play in batches, so neither the clock nor the workers
may decide it. Its cost is reckoned from counts instead.
"""

import math
from typing import NamedTuple

import numpy as np

from eights_agents._policy import PolicyAgent
from eights_agents.arena._play.matches import MOST_SIDE_BY_SIDE
from eights_agents.arena._play.roster import Roster
from eights_env import Batch, Rules
from eights_env._agent import Player, named_agent
from eights_env._rollout import OVER, Rollout

_UNIT_SECONDS = 3.3
_TRIAL_DEALS, _TRIAL_STEPS = 32, 160


class _Cost(NamedTuple):
    """Rough seconds for an agent's `act_batch`, on an ordinary core."""

    call: float
    row: float


_HEURISTIC, _OUTSIDE = _Cost(35e-6, 0.3e-6), _Cost(100e-6, 1e-6)
_NETWORK_CALL, _NETWORK_WEIGHT = 250e-6, 3e-11


def games_in_unit(roster: Roster, batched: bool, games: int) -> int:
    """The most games in a unit, in a run of about `games`. The caller rounds it up to whole deals."""
    if not batched:
        return MOST_SIDE_BY_SIDE if roster.shares_round_trips() else 1
    wanted = _efficient_games(roster, games)
    if _affordable_games(roster, roster.rules.max_moves) >= min(wanted, games):
        return wanted
    return min(wanted, _affordable_games(roster, _moves_in_hand(roster)))


def games_in_first_unit(roster: Roster, games: int, most: int, comparing: bool) -> int:
    """The games in a run's first unit. Units grow from this size to the `most`."""
    if not all(entrant.ours for entrant in roster.entrants):
        return 1  # nothing tells how slow another's bot is, or whether it answers at all
    is_costly = most < _efficient_games(roster, games)
    return min(most, 64) if comparing and is_costly else most


def _efficient_games(roster: Roster, games: int) -> int:
    """Every unit ends with many small steps for its longest matches, so large units are cheaper."""
    if all(entrant.ours for entrant in roster.entrants):
        wanted = min(max(games // 2, 4096), max(games // 16, 8192), 16384)
    else:
        wanted = min(max(games // 8, 64), 4096)
    return min(wanted, max(256, 2**18 // _hands_in_match(roster.rules)))


def _affordable_games(roster: Roster, moves_in_hand: float) -> int:
    costs = [_cost(roster, agent) for agent in range(len(roster.entrants))]
    hands = _hands_in_match(roster.rules)
    moves = hands * moves_in_hand
    # The calls go on until the longest match ends, however few the games. Fewer than cost as much again
    # would slow the run far more than they hastened its reports.
    calls = moves * (1 + 2 / math.sqrt(hands)) * sum(cost.call for cost in costs)
    game = moves * sum(cost.row for cost in costs) / len(costs)
    return math.ceil(max(_UNIT_SECONDS - calls, calls) / game)


def _cost(roster: Roster, agent: int) -> _Cost:
    if not roster.entrants[agent].ours:
        return _OUTSIDE
    bot = roster.player(agent).agent
    if not isinstance(bot, PolicyAgent):
        return _HEURISTIC
    weights = sum(tensor.size for tensor in bot.weights.network_for(roster.rules).tensors.values())
    return _Cost(_NETWORK_CALL, _HEURISTIC.row + _NETWORK_WEIGHT * weights)


def _hands_in_match(rules: Rules) -> int:
    """A rough estimate of the hands in a match."""
    target = rules.target or 0
    return max(1, min(rules.max_hands, target * rules.players if rules.scoring == "wins" else target // 20))


def _moves_in_hand(roster: Roster) -> float:
    """The mean length of a hand, in a short trial on fixed deals. `random` stands in for users' bots."""
    players = [
        roster.player(agent) if entrant.ours else Player(named_agent("random"), trusted=True)
        for agent, entrant in enumerate(roster.entrants)
    ]
    for player in players:
        player.reset(0)
    schedule = roster.schedule
    tables = np.linspace(0, schedule.tables - 1, _TRIAL_DEALS).round().astype(np.int64)
    seating = np.take_along_axis(schedule.members[tables], schedule.chairs[tables], axis=1)
    rollout, hands = Rollout(Batch(roster.rules, _TRIAL_DEALS, seed=0, autoreset=False), players), 0
    for step in range(_TRIAL_STEPS):
        (rows,) = (rollout.movers == OVER).nonzero()
        hands += int(rollout.endings[rows].sum())
        rollout.start(rows, (rows + step * _TRIAL_DEALS).astype(np.uint64), seating[rows])
        rollout.play(stragglers=_TRIAL_DEALS)  # one move in each row
    hands += int(rollout.endings.sum())
    return min(roster.rules.max_moves, _TRIAL_DEALS * _TRIAL_STEPS / max(hands, 1))
