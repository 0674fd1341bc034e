"""A result as rows and sentences, for the terminal and the report alike."""

from typing import NamedTuple

from rich.cells import cell_len

from eights_agents.arena._parts import Rows
from eights_agents.benchmark._scores import Score
from eights_agents.benchmark._suites import Task
from eights_env._support import counted, printable

STOPPED = "the run was interrupted"  # a gap's reason
_WORTH_A_WARNING = 0.01  # of hands stalled


class Sheet(NamedTuple):
    """What is shown of a result."""

    suite: str
    version: str
    complete: bool
    tasks: tuple[Task, ...]
    summary: tuple[Score, ...]
    scores: tuple[Score, ...]

    def headlines(self, task: Task) -> list[Score]:
        """Return each method's own score on the task."""
        return [score for score in self.summary if (score.task, score.opponent) == (task.name, None)]


def heading(sheet: Sheet) -> str:
    return f"Suite {sheet.suite}, run by eights-env {sheet.version}"


def measure(task: Task) -> str:
    return "exploitability" if task.samples else "mean win rate, %"


def about(task: Task) -> str:
    rules = task.rules
    game = f"{rules.players} players, " + (f"matches to {rules.target}" if rules.target else "single hands")
    return f"{game}; 0 is best" if task.samples else f"{game}; {100 / rules.players:.0f} is a fair share"


def label(score: Score) -> str:
    return score.method + (f" ({score.seeds} seeds)" if score.seeds > 1 else "")


def shown(score: Score) -> str:
    if score.value is None:
        return "gap"
    scale, form = (100, ".1f") if score.measure == "win_rate" else (1, ".4f")
    text = "~" * (score.held_out is not None) + format(scale * score.value, form)
    if score.low is None or score.high is None:
        return text
    return f"{text} [{scale * score.low:{form}}, {scale * score.high:{form}}]"


def overview(sheet: Sheet) -> Rows:
    """Return each method's scores as a table. Intervals get their own row, so that it fits a page."""
    rows = [["method", *(task.name + ("" if task.samples else ", %") for task in sheet.tasks)]]
    for own in zip(*map(sheet.headlines, sheet.tasks), strict=True):
        values, _, intervals = zip(*(shown(score).partition(" ") for score in own), strict=True)
        rows.append([label(own[0]), *values])
        if any(intervals):
            rows.append(["\u21b3 interval", *intervals])
    return rows


def by_opponent(sheet: Sheet, task: Task) -> Rows:
    """Return a task's win rates as a table. A method that had stalled hands gets a row for their share."""
    found = {(score.method, score.opponent): score for score in sheet.summary if score.task == task.name}
    rows = [
        ["won against, %", *(pairing.opponent for pairing in task.panel)],
        ["games", *(f"{pairing.games:,}" for pairing in task.panel)],
    ]
    for headline in sheet.headlines(task):
        if headline.gap:
            rows.append([label(headline), *["gap"] * len(task.panel)])
            continue
        scores = [found[headline.method, pairing.opponent] for pairing in task.panel]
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
    return lines


def warnings(sheet: Sheet) -> list[str]:
    """Return sentences on whatever limits the figures: gaps, forfeits and stalled hands."""
    found = [] if sheet.complete else ["Interrupted: the tasks that had not ended are gaps."]
    gaps = [score for score in sheet.summary if score.gap and score.gap != STOPPED]
    found += [f"Gap in {score.task} for {score.method}: {score.gap}." for score in gaps]
    if any("observation version" in str(score.gap) for score in gaps):
        found.append(
            "For the short packs, train with observation_version=2, "
            "or give a batched bot of your own the attribute observation_version = 2."
        )
    for task in sheet.tasks:
        for method in (score.method for score in sheet.headlines(task)):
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


def as_text(sheet: Sheet) -> str:
    """Return a block of text for each task, since all of them side by side would not fit a terminal."""
    blocks = [heading(sheet)]
    for task in sheet.tasks:
        title = f"{task.name}: {measure(task)} ({about(task)})"
        rows = [(printable(label(score)), shown(score)) for score in sheet.headlines(task)]
        width = max(cell_len(name) for name, _ in rows)
        lines = (f"  {name}{' ' * (width - cell_len(name))}  {figure}" for name, figure in rows)
        blocks.append("\n".join((title, *lines)))
    blocks += ["\n".join(map(printable, lines)) for lines in (key(sheet), warnings(sheet)) if lines]
    return "\n\n".join(blocks)
