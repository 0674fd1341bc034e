"""A result as rows and sentences, for the terminal and the report alike."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from eights_agents.arena._parts import Rows
from eights_agents.benchmark._positions import KINDS
from eights_agents.benchmark._scores import Difference, Point, Score
from eights_agents.benchmark._suites import Measure, Task
from eights_env._support import counted, printable

STOPPED = "the run was interrupted"  # a gap's reason
_WORTH_A_WARNING = 0.01  # of hands stalled


class Unit(NamedTuple):
    """How a measure is shown."""

    title: str
    scale: int
    digits: int
    mark: str  # follows a task's name in a table


UNITS: dict[Measure, Unit] = {
    "exploitability": Unit("exploitability", 1, 4, ""),
    "regret": Unit("mean regret, points", 100, 2, ", points"),
    "win_rate": Unit("mean win rate, %", 100, 1, ", %"),
}


class Sheet(NamedTuple):
    """What is shown of a result."""

    suite: str
    version: str
    complete: bool
    tasks: tuple[Task, ...]
    summary: tuple[Score, ...]
    scores: tuple[Score, ...]
    differences: tuple[Difference, ...]

    def headlines(self, task: Task) -> list[Score]:
        """Return each method's own score on the task."""
        return [score for score in self.summary if (score.task, score.part) == (task.name, None)]


def heading(sheet: Sheet) -> str:
    return f"Suite {sheet.suite}, run by eights-env {sheet.version}"


def about(task: Task) -> str:
    """Return a line that says what a task measures."""
    rules = task.rules
    game = f"{rules.players} players, " + (f"matches to {rules.target}" if rules.target else "single hands")
    game = f"{task.positions:,} positions with model-labelled values" if task.positions else game
    goal = f"{100 / rules.players:.0f} is a fair share" if task.measure == "win_rate" else "0 is best"
    return f"{task.name}: {UNITS[task.measure].title} ({game}; {goal})"


def label(score: Score) -> str:
    return score.method + (f" ({score.seeds} seeds)" if score.seeds > 1 else "")


def shown(score: Score) -> str:
    return "~" * (score.held_out is not None) + shown_figure(score, score.measure)


def shown_figure(found: Score | Difference | Point, measure: Measure, sign: str = "") -> str:
    """Return a value, followed by its interval if it has one."""
    _, scale, digits, _ = UNITS[measure]
    numbers = (found.value, found.low, found.high)
    value, *limits = [f"{scale * each:{sign}z.{digits}f}" for each in numbers if each is not None] or ["gap"]
    return f"{value} [{', '.join(limits)}]" if limits else value


def overview(sheet: Sheet) -> Rows:
    """Return each method's scores as a table. Intervals get their own row, so that it fits a page."""
    rows = [["method", *(task.name + UNITS[task.measure].mark for task in sheet.tasks)]]
    for own in zip(*map(sheet.headlines, sheet.tasks), strict=True):
        values, _, intervals = zip(*(shown(score).partition(" ") for score in own), strict=True)
        rows.append([label(own[0]), *values])
        if any(intervals):
            rows.append(["\u21b3 interval", *intervals])
    return rows


def differences(sheet: Sheet, task: Task) -> Rows:
    """Return a row for the difference of each later method from the first."""
    own = (each for each in sheet.differences if each.task == task.name)
    return [[f"{each.method} minus {each.baseline}", shown_figure(each, task.measure, "+")] for each in own]


def by_part(sheet: Sheet, task: Task) -> Rows:
    """Return a task's win rates by opponent, or its regrets by kind, as a table. Stalled hands get their own row."""
    found = {(score.method, score.part): score for score in sheet.summary if score.task == task.name}
    parts = list(KINDS) if task.positions else [pairing.opponent for pairing in task.panel]
    rows = [["regret by kind" if task.positions else "won against, %", *parts]]
    if task.panel:
        rows.append(["games", *(f"{pairing.games:,}" for pairing in task.panel)])
    for headline in sheet.headlines(task):
        scores = [headline if headline.gap else found[headline.method, part] for part in parts]
        rows.append([label(headline), *map(shown, scores)])
        if any(shares := [round(100 * _stalled(score), 1) for score in scores]):
            rows.append(["\u21b3 hands stalled", *(f"{share:.1f}" for share in shares)])
    return rows


def _stalled(score: Score) -> float:
    return score.stalled_hands / max(score.hands, 1)


def key(sheet: Sheet) -> list[str]:
    across = any(score.seeds > 1 for score in sheet.summary)
    lines = [f"Brackets hold 95% intervals{', across seeds where a method has several' * across}."]
    if any(score.held_out is not None for score in sheet.summary):
        lines.append("~ is sampled, as the agent is random and states no probabilities. It tends to be high.")
    if any(score.kind for score in sheet.summary):
        lines.append(f"The decisions: {', '.join(f'{kind} ({text})' for kind, text in KINDS.items())}.")
    return lines


def warnings(sheet: Sheet) -> list[str]:
    """Return sentences on whatever limits the figures: gaps, refused replies, forfeits and stalled hands."""
    found = [] if sheet.complete else ["Interrupted: the tasks that had not ended are gaps."]
    gaps = [score for score in sheet.summary if score.gap and score.gap != STOPPED]
    found += [f"Gap in {score.task} for {score.method}: {score.gap}." for score in gaps]
    found += _remedies(gaps)
    for task in sheet.tasks:
        for headline in sheet.headlines(task):
            method = headline.method
            if headline.usage:
                found.append(f"{method} on {task.name}: {headline.usage}")
            if task.positions and headline.forfeits:
                found.append(
                    f"{method} gave no legal move in {headline.forfeits:,} of {headline.positions:,} positions, "
                    "which count as the worst move."
                )
            own = [each for each in sheet.summary if (each.method, each.task) == (method, task.name)]
            pairings = [each for each in own if each.opponent]
            if forfeits := sum(each.forfeits for each in pairings):
                found.append(
                    f"{method} forfeited {counted(forfeits, 'game')} of {task.name}, which count as lost; "
                    "`eights arena` shows why."
                )
            if stalls := [each for each in pairings if _stalled(each) > _WORTH_A_WARNING]:
                shares = (f"{_stalled(each):.0%} against {each.opponent}" for each in stalls)
                found.append(f"Hands stalled in {task.name} for {method}: {', '.join(shares)}.")
    return found


def _remedies(rows: Sequence[Score] | Sequence[Point]) -> list[str]:
    remedy = (
        "For the short packs, put features = 2 in a recipe, "
        "or give your own environment or batched bot observation_version = 2."
    )
    return [remedy] if any("observation version" in str(row.gap) for row in rows) else []


def as_text(sheet: Sheet) -> str:
    """Return a block of text for each task, since all of them side by side would not fit a terminal."""
    blocks = [heading(sheet)]
    for task in sheet.tasks:
        rows = [[label(score), shown(score)] for score in sheet.headlines(task)]
        lines = _aligned(rows + differences(sheet, task))
        if task.positions:  # without intervals, which would not fit
            lines += _aligned(
                [[name, *(c.split()[0] for c in cells)] for name, *cells in by_part(sheet, task)]
            )
        blocks.append("\n".join((about(task), *lines)))
    blocks += ["\n".join(map(printable, lines)) for lines in (key(sheet), warnings(sheet)) if lines]
    return "\n\n".join(blocks)


def _aligned(rows: Rows) -> list[str]:
    """Return rows as indented lines, with their columns lined up."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows]


def curves_as_text(points: Sequence[Point]) -> str:
    """Return a table with the first and last score of each run on each task, and a line for each gap."""
    runs: dict[tuple[str, str, str], list[Point]] = {}
    for point in points:
        runs.setdefault((point.task + UNITS[point.measure].mark, point.method, point.run), []).append(point)
    rows = [["task", "method", "run", "steps", "first", "last"]]
    for names, own in sorted(runs.items()):
        ends = (shown_figure(point, point.measure).split()[0] for point in (own[0], own[-1]))
        rows.append([*names, f"{own[-1].steps:,}", *ends])
    gaps = {(point.task, point.run): point.gap for point in points if point.gap}
    reasons = (printable(f"Gap in {task} for {run}: {gap}.") for (task, run), gap in gaps.items())
    return "\n".join([*_aligned(rows), *reasons, *_remedies(points)])
