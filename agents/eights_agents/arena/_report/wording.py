"""A result as rows and sentences, for the terminal and the report alike."""

import itertools
import math

from eights_agents.arena._statistics.figures import Figures, FiguresWithVerdict, LeagueFigures, labels
from eights_agents.arena._statistics.intervals import Estimate
from eights_env import Rules
from eights_env._rules import differences, presets_for
from eights_env._support import counted, printable

Rows = list[list[str]]  # the first is the headings

MATRIX_KEY = "Of the wins that went to the row or the column when both played, the row's share."


def ranked(result: Figures) -> list[int]:
    """Return the agents, best first. Flagged ones come last, and a panel after all its candidates."""

    def place(index: int) -> tuple[float, ...]:
        agent = result.agents[index]
        rates = agent.win_rate_without_flagged.value, agent.win_rate
        return agent.in_panel, agent.flagged, *(math.inf if math.isnan(rate) else -rate for rate in rates)

    return sorted(range(len(result.agents)), key=place)


def heading(result: Figures) -> str:
    each = f" ({result.games_per_pairing:,} a pairing)" if isinstance(result, LeagueFigures) else ""
    deals = counted(result.deals, "rotation" if result.separate_deals else "deal")
    terms = f"{result.rules.players} seats, {rules_name(result.rules)}, seed {result.seed}"
    return f"{counted(result.games, 'game')}{each} {'in' if result.separate_deals else 'on'} {deals}, {terms}"


def rules_name(rules: Rules) -> str:
    """Return the name of the nearest preset, and what differs from it."""
    changes = {name: differences(rules, preset) for name, preset in presets_for(rules.players).items()}
    nearest = min(changes, key=lambda preset: len(changes[preset]))
    return f"{nearest} rules" + (f" with {' '.join(changes[nearest])}" if changes[nearest] else "")


def standings(result: Figures) -> Rows:
    """Return the table of standings, without any column that would say nothing."""
    is_league = isinstance(result, LeagueFigures)
    forfeits, unflagged = result.forfeits or is_league, _has_two_rates(result)
    rows = [["agent", "games", "win rate, %", "without flagged", "rating", "points a hand", "forfeits"]]
    for place, index in enumerate(ranked(result), 1):
        agent = result.agents[index]
        name = f"{place}. " * is_league + labels(result)[index] + " (panel)" * agent.in_panel
        rates = _percent(Estimate(agent.win_rate, *agent.interval)), _percent(agent.win_rate_without_flagged)
        points = _shown(agent.points_per_hand, ".3f" if result.rules.scoring == "wins" else ".1f")
        forfeited = "flagged: " * agent.flagged + f"{agent.forfeits:,}"
        rows.append([name, f"{agent.games:,}", *rates, _shown(agent.rating, "+z.0f"), points, forfeited])
    wanted = True, True, True, unflagged, True, True, forfeits
    return [list(itertools.compress(row, wanted)) for row in rows]


def ratings_key(result: Figures) -> str:
    who = "that are not flagged" if _has_two_rates(result) else "here"
    return f"Elo points with 95% intervals. The agents {who} average 0."


def _has_two_rates(result: Figures) -> bool:
    return any(agent.flagged for agent in result.agents) and any(
        not math.isnan(agent.win_rate_without_flagged.value) for agent in result.agents
    )


def key(result: Figures) -> str:
    members = result.games // result.deals if result.deals else min(len(result.agents), result.rules.players)
    text = f"Brackets hold 95% intervals. Equal agents would each win {100 / members:.3g}%."
    if isinstance(result, FiguresWithVerdict):
        sure = 100 * (1 - result.error)
        level = "" if sure == 95 else f", at {sure:g}%"
        text = f"Brackets hold 95% intervals. Those of the win rates allow for the early stop{level}."
    if members < result.rules.players:
        text += " Copies of the agents filled the seats, and their wins are added together."
    if result.separate_deals:
        text += " A bot that could remember a deal got other cards in each game of a rotation."
    if any(agent.in_panel for agent in result.agents):
        text += " Each candidate met only the panel, so compare win rates within each group."
    if _has_two_rates(result):
        text += " The order and the ratings come from the games without a flagged agent."
    return text + (" Points count against a player." if result.rules.scoring == "penalty" else "")


def matrix(result: Figures, intervals: bool) -> Rows:
    order = ranked(result)
    rows = [["head to head, %", *(str(place) for place in range(1, len(order) + 1))]]
    for place, agent in enumerate(order, 1):
        cells = [_percent(result.head_to_head[agent][other]) for other in order]
        cells = cells if intervals else [cell.split()[0] for cell in cells]
        rows.append([f"{place}. {labels(result)[agent]}", *cells])
    return rows


def habits(result: Figures) -> Rows:
    rows = [["agent", "time a move", "needless draws", "largest hand", "stalled hands", "forfeits"]]
    for index in ranked(result):
        agent = result.agents[index]
        causes = ", ".join(f"{count:,} {cause}" for cause, count in agent.forfeits_by_cause.items() if count)
        needless = f"{agent.needless_draws / agent.moves:.1%} of moves" if agent.moves else "-"
        counts = _whole(agent.largest_hand), f"{agent.stalled_hands:,}", causes or "0"
        rows.append([labels(result)[index], duration(agent.seconds_per_move), needless, *counts])
    return rows


def play(result: Figures) -> list[str]:
    usage = [printable(f"{agent.name}: {agent.usage}") for agent in result.agents if agent.usage]
    if not result.hands:
        return ["No hand was played to its end.", *usage]
    seats = ", ".join(map(_percent, result.seat_win_rates))
    return [
        f"{result.hands:,} hands of {result.moves_per_hand:.1f} moves on average; "
        f"{result.blocked_hands:,} blocked and {result.stalled_hands:,} stalled.",
        f"Moves in a hand: median {_whole(result.median_hand_moves)}, "
        f"95th percentile {_whole(result.p95_hand_moves)}.",
        f"Wins by seat in %, from the left of the first dealer: {seats}.",
        *usage,
    ]


def _whole(number: float) -> str:
    return "unknown" if math.isnan(number) else f"{number:,}"


def _percent(estimate: Estimate) -> str:
    return _shown(estimate, ".1f", 100)


def _shown(estimate: Estimate, form: str, scale: float = 1.0) -> str:
    if math.isnan(estimate.value):
        return "-"
    stem, decimals = form[:-2], int(form[-2])
    # A long run's interval needs more digits than a short one's.
    while 0 < scale * (estimate.high - estimate.low) < 2 * 10**-decimals and decimals < 5:
        decimals += 1
    value, low, high = (format(scale * number, f"{stem}{decimals}f") for number in estimate)
    return f"{value} [{low}, {high}]"


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return "-"
    scale, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "\u00b5s")
    return f"{seconds * scale:.3g} {unit}"
