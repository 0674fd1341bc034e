"""A review in words, for the terminal and the report alike."""

from eights_agents._analysis.mistakes import Decision
from eights_agents._analysis.sheet import MANY_MATCHES, Sheet
from eights_env import Rules
from eights_env._rules import differences
from eights_env._support import counted, printable

_PRINTED = 5  # positions; the files hold all
_SLIGHT = 0.05  # of a win in a match


def heading(review: Sheet) -> str:
    against = f" against {review.opponent}" if review.opponent else ""
    changes = ", ".join(differences(review.rules, Rules())) or "classic rules"
    matches = f"{review.matches:,} match{'es' * (review.matches != 1)}"
    return (
        f"{review.player}{against}: {matches}, {review.won:,} won; {changes}; "
        f"{review.judged:,} of {counted(review.choices, 'choice')} judged; seed {review.seed}"
    )


def verdict(review: Sheet) -> str:
    clear = [habit for habit in review.habits if habit.interval[0] > 0]
    if not review.judged:
        return "There was no choice to judge."
    if not clear:
        return "No habit has a clear cost."
    costly = [habit for habit in clear if habit.cost >= _SLIGHT]
    if not costly:
        return f"No habit clearly costs more than {_SLIGHT:.0%} a match."
    worst = min(costly, key=lambda habit: habit.name == "other")  # which is no habit, so it comes last
    if worst.name == "other":
        return f"No one habit stands out. Assorted choices of card give up {worst.cost:.0%} of a win in each match."
    return f"The costliest habit is {worst.description}: it gives up {worst.cost:.0%} of a win in each match."


def warnings(review: Sheet) -> list[str]:
    notes = []
    if review.forfeits:
        notes.append(
            f"It lost {counted(review.forfeits, 'time')} by forfeit, which no habit here accounts for. "
            "`eights check` looks for the positions in which a bot fails."
        )
    if review.hoarding:
        hands, won, expected = review.hoarding
        notes.append(
            f"It draws on purpose, and that pays: it won {won:.0%} of {hands:,} such hands, where ordinary play "
            f"would win {expected:.0%}. Playouts cannot judge that plan, so each is left out from its first such draw."
        )
    return notes


def table(review: Sheet) -> list[list[str]]:
    return [["habit", "cost a match", "95% interval", "times a match"]] + [
        [each.description, f"{each.cost:z.1%}", _span(each.interval), f"{each.times:.1f}"]
        for each in review.habits
    ]


def key(review: Sheet) -> str:
    scope = (
        "the deals and the playouts"
        if review.matches >= MANY_MATCHES
        else "the playouts in these matches alone"
    )
    return (
        f"A cost is the chance of winning given up, summed over a match. Intervals cover the luck of {scope}."
    )


def caption(decision: Decision) -> str:
    return (
        f"Match {decision.match:,}, hand {decision.hand:,}, move {decision.move:,}: "
        f"cost {decision.cost:.1%} ({_span(decision.interval)})"
    )


def command(decision: Decision) -> str:
    return f'eights hint "{decision.position}"'


def _span(interval: tuple[float, float]) -> str:
    return f"{interval[0]:z.1%} to {interval[1]:z.1%}"


def as_text(review: Sheet) -> str:
    rows = table(review)
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = [heading(review), "", verdict(review), *warnings(review), ""]
    lines += ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]
    lines.append(key(review))
    for decision in review.decisions[:_PRINTED]:
        lines += ["", caption(decision), f"  {decision.reason}", f"  {command(decision)}"]
    return "\n".join(map(printable, lines))
