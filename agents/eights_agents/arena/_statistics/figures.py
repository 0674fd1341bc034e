"""What a run found, as users read it. The costly figures are worked out when they are first asked for."""

import io
import math
from collections import Counter
from functools import cached_property
from statistics import NormalDist

from eights_agents.arena._statistics.intervals import Estimate
from eights_agents.arena._statistics.ratings import find_cycle
from eights_agents.arena._statistics.run import FORFEIT_LIMIT, Run
from eights_agents.arena._statistics.tally import BLOCKS, FORFEITS, WHOLE_WIN
from eights_env import records
from eights_env._agent import CAUSES
from eights_env._support import counted

_RATED_APART = "The others are ranked and rated without any game that it was in."
_RATED_WITH_FORFEITS = "No game was without a flagged agent, so every figure includes wins by forfeit."


class Figures:
    def __init__(self, run: Run) -> None:
        self._run, self.seconds = run, run.seconds
        self.rules, self.seed, self.version = run.setup.rules, run.setup.seed, run.setup.version
        self.complete = run.complete  # False if the run was interrupted
        self.deals, self.games = run.deals, run.deals * run.schedule.legs
        self.hands, self.moves = run.total("hands"), int(run.tally.counts["moves"].sum())
        self.blocked_hands, self.stalled_hands = run.total("blocked_hands"), run.total("stalled_hands")
        abandoned = int(run.tally.counts["abandoned_moves"].sum())  # in hands that a forfeit cut short
        self.moves_per_hand = _divided(self.moves - abandoned, self.hands)
        self.median_hand_moves, self.p95_hand_moves = run.hand_length(50), run.hand_length(95)
        self.agents = tuple(AgentResult(run, index) for index in range(len(run.setup.names)))
        self.forfeits = sum(agent.forfeits for agent in self.agents)
        self._league, self.separate_deals = run.setup.league, run.setup.separate_deals

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.games:,} games: {', '.join(map(str, self.agents))}>"

    @cached_property
    def seat_win_rates(self) -> tuple[Estimate, ...]:
        """The win rate of each place, from the left of the first dealer, who is chosen at random."""
        return tuple(map(self._run.place_wins, range(self.rules.players)))

    @cached_property
    def head_to_head(self) -> tuple[tuple[Estimate, ...], ...]:
        """`[i][j]`: of what i and j won in the games that both were in, the share of i."""
        everyone = range(len(self.agents))
        return tuple(tuple(self._run.versus(one, other) for other in everyone) for one in everyone)

    @cached_property
    def cycle(self) -> tuple[int, ...]:
        """Agents of whom each clearly beats the next, and the last the first; empty if there are none."""
        everyone = range(len(self.agents))
        # Every pair is a chance to be fooled, so each must be that much surer.
        z = NormalDist().inv_cdf(1 - 0.025 / max(1, math.comb(len(everyone), 2)))

        def beats(one: int, other: int) -> bool:
            return self.head_to_head[one][other].low > 0.5 and self._run.versus(one, other, z).low > 0.5

        return find_cycle({one: [other for other in everyone if beats(other, one)] for one in everyone})

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Sentences on whatever limits the figures, such as forfeits and stalled hands."""
        played = f"these figures are from the first {counted(self.games, 'game')}"
        found = [] if self.complete else [f"Interrupted: {played if self.games else 'no game had ended'}."]
        found += self._absences()
        if self._league and self.complete and len(self.agents) == 1:
            found.append(f"Only {self.agents[0].name} is left to rate, so there are no standings.")
        if self.cycle:
            chain = " beats ".join(labels(self)[agent] for agent in (*self.cycle, self.cycle[0]))
            found.append(f"The results form a cycle, which one rating each hides: {chain}.")
        rated_apart = self._run.without_flagged.deals > 0
        for index, (agent, label) in enumerate(zip(self.agents, labels(self), strict=True)):
            if agent.forfeits:
                found.append(
                    f"{label} forfeited {agent.forfeits:,} of its {agent.games:,} games. "
                    f"The first time, it {agent.first_forfeit}"
                )
            if unasked := self._run.tally.counts["unasked"][index]:
                found.append(f"{label} kept failing, so it was not asked in {unasked:,} of those games.")
            if agent.flagged and len(self.agents) > 1:
                cause = f"{label} is flagged, for forfeiting more than {FORFEIT_LIMIT:.0%} of its games."
                found.append(f"{cause} {_RATED_APART if rated_apart else _RATED_WITH_FORFEITS}")
        rates = [one.win_rate_without_flagged.value if rated_apart else one.win_rate for one in self.agents]
        if len(self.agents) > 1 and any(rate in (0, 1) for rate in rates):
            found.append("An agent won all of its games or none, so the ratings may understate the gaps.")
        if self.stalled_hands > 0.01 * self.hands:
            found.append(
                f"{self.stalled_hands / self.hands:.1%} of hands stalled at {self.rules.max_moves:,} moves, "
                "and were scored as blocked."
            )
        return tuple(found)

    def _absences(self) -> list[str]:
        if not self._league:
            return []
        return [f"{each.name} did not load: {each.reason}" for each in self._league.not_loaded] + [
            f"{each.name} is set aside: it forfeited {each.forfeits:,} of its {each.games:,} "
            f"{'trial games' if each.in_trial else f'games, more than {FORFEIT_LIMIT:.0%}'}. "
            f"The first time, it {each.first_forfeit}"
            for each in self._league.set_aside
        ]


class LeagueFigures(Figures):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        assert run.setup.league is not None
        self.games_per_pairing = run.setup.league.games
        self.set_aside, self.not_loaded = run.setup.league.set_aside, run.setup.league.not_loaded


class AgentResult:
    """One agent's figures. A win shared among k seats counts as 1/k."""

    def __init__(self, run: Run, index: int) -> None:
        self._run, self._index, self.name = run, index, run.setup.names[index]
        counts = {name: int(each[index]) for name, each in run.tally.counts.items()}
        self.games = run.total("deals", index) * run.schedule.legs
        self.hands, self.stalled_hands = run.total("hands", index), run.total("stalled_hands", index)
        self.moves, self.needless_draws = counts["moves"], counts["needless_draws"]
        held = "largest_hands" not in run.tally.unknown and run.tally.largest_hands[index]
        self.largest_hand = held or math.nan  # the most cards that one of its seats held
        self.seconds_per_move = _divided(float(run.tally.seconds[index]), self.moves)
        self.forfeits_by_cause: dict[str, int] = {cause: counts[FORFEITS + cause] for cause in CAUSES}
        self.forfeits = sum(self.forfeits_by_cause.values())
        self.flagged = run.is_flagged(index)  # it forfeited more than FORFEIT_LIMIT of its games
        self.in_panel = index >= len(run.setup.names) - run.setup.panel
        self.usage = run.tally.usage.get(index)  # None unless it is a language model
        self._forfeit = run.tally.forfeits.get(index)
        # What it did: `raised KeyError: 3 (bot.py, line 7)`.
        self.first_forfeit = self._forfeit.reason if self._forfeit else None

    def __repr__(self) -> str:
        low, high = self.interval
        forfeited = f", {self.forfeits:,} forfeited" if self.forfeits else ""
        return f"{self.name!r} {self.win_rate:.1%} ({low:.1%} to {high:.1%}{forfeited})"

    @property
    def win_rate(self) -> float:
        """Its share of the games that it was in, through all the seats that it held."""
        return self._wins.value

    @property
    def interval(self) -> tuple[float, float]:
        return self._wins.low, self._wins.high

    @cached_property
    def win_rate_without_flagged(self) -> Estimate:
        """Its win rate in the games that had no flagged agent."""
        others = self._run.without_flagged
        return self._wins if others is self._run else others.wins(self._index)

    @cached_property
    def rating(self) -> Estimate:
        """Its Elo rating. The agents average 0, apart from flagged ones, whose games do not rate others."""
        return self._run.rating(self._index)

    @cached_property
    def points_per_hand(self) -> Estimate:
        """What a hand added to the score of one of its seats."""
        return self._run.points_per_hand(self._index)

    @property
    def first_forfeit_record(self) -> records.Record | None:
        return next(records.read(io.BytesIO(self._forfeit.record.encode())), None) if self._forfeit else None

    @cached_property
    def _wins(self) -> Estimate:
        return self._run.wins(self._index)


class FiguresWithVerdict(Figures):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        assert run.setup.test is not None
        self.margin, self.error, self.verdict = run.setup.test.margin, run.setup.test.error, run.verdict

    def __str__(self) -> str:
        """Return the verdict in words, with any forfeits, since they may be all that it rests on."""
        a, b = labels(self)
        agent, name = (self.agents[1], b) if self.verdict == "worse" else (self.agents[0], a)
        low, high = agent.interval
        finding = {
            "better": f"{a} is better than {b}",
            "worse": f"{b} is better than {a}",
            "within-margin": f"{a} and {b} are within the margin of {100 * self.margin:g}%",
            "undecided": f"No verdict on {a} against {b}: more games are needed",
        }[self.verdict]
        if not self.games:
            return f"{finding}."
        forfeits = "".join(
            f"\n{label} forfeited {each.forfeits:,} of those games."
            for each, label in zip(self.agents, labels(self), strict=True)
            if each.forfeits
        )
        return (
            f"{finding}.\n{name} won {agent.win_rate:.1%} of {self.games:,} games; with "
            f"{100 * (1 - self.error):g}% confidence its true share is from {low:.1%} to {high:.1%}.{forfeits}"
        )


def labels(figures: Figures) -> list[str]:
    """Return the agents' names, with their positions added where two are alike."""
    names = [agent.name for agent in figures.agents]
    counts = Counter(names)
    return [f"{name} #{at}" if counts[name] > 1 else name for at, name in enumerate(names, 1)]


def wins_by_block(figures: Figures) -> list[float]:
    """Return the first agent's share of the wins in each block of deals, for a run with one table."""
    blocks, deals = figures._run.tally.blocks, range(figures.deals)  # noqa: SLF001
    whole = WHOLE_WIN * figures.games // max(figures.deals, 1)
    return [_divided(blocks[at], whole * len(deals[at::BLOCKS])) for at in range(BLOCKS)]


def _divided(total: float, count: int) -> float:
    return total / count if count else math.nan
