"""A review's findings, and the forms in which they are shown: text, JSON and HTML."""

import json
import os
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from eights_agents._analysis.mistakes import Decision, Hoarding
from eights_agents._llm import Usage
from eights_env import Rules, View
from eights_env._rules import differences
from eights_env._support import counted, form_of_file, printable, write_file
from eights_env.cards import SUIT_NAMES
from eights_env.rendering._text import card_label, in_hand_order

FORMAT, VERSION = "eights-review", 1
MANY_MATCHES = 10  # from here on, intervals cover the luck of the deals too
_PRINTED = 5  # positions; the files hold all
_SLIGHT = 0.05  # of a win in a match
_LEAST_SCALE = 0.2  # so that a clean sheet looks clean


@dataclass(frozen=True)
class Habit:
    """A kind of mistake. `cost` is the chance of winning that it loses in a mean match, with a 95% `interval`."""

    name: str
    description: str
    cost: float
    interval: tuple[float, float]
    times: float  # in a mean match


@dataclass(frozen=True, repr=False)
class Review:
    """What `review` and `review_record` return. It prints as a table; `habits` and `decisions` are worst first."""

    player: str
    opponent: str | None  # None for a record
    rules: Rules  # of the first match
    seed: int
    matches: int
    won: int
    forfeits: int
    choices: int  # moves that had an alternative
    judged: int  # those that were played out
    hoarding: Hoarding | None  # if drawing on purpose paid, and so was not judged
    habits: tuple[Habit, ...]
    decisions: tuple[Decision, ...]
    usage: Usage | None = None  # of a language model

    def to_dict(self) -> dict[str, Any]:
        """Return the contents of the JSON file."""
        fields = {name: value for name, value in vars(self).items() if name != "usage"}
        return {"format": FORMAT, "version": VERSION, **fields} | {
            **({"usage": self.usage.to_dict()} if self.usage else {}),
            "rules": self.rules.to_dict(),
            "hoarding": self.hoarding._asdict() if self.hoarding else None,
            "habits": [asdict(each) | {"interval": list(each.interval)} for each in self.habits],
            "decisions": [asdict(each) | {"interval": list(each.interval)} for each in self.decisions],
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n"

    def to_html(self) -> str:
        return _as_html(self)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write JSON or an HTML report, as the name's ending says."""
        forms = {"json": self.to_json, "html": self.to_html}
        write_file(path, forms[form_of_file(path, forms)](), overwrite)

    def __repr__(self) -> str:
        return f"<Review of {self.player!r} in {self.matches} matches>"

    def __str__(self) -> str:
        return _as_text(self)


def _heading(review: Review) -> str:
    against = f" against {review.opponent}" if review.opponent else ""
    changes = ", ".join(differences(review.rules, Rules())) or "classic rules"
    matches = f"{review.matches:,} match{'es' * (review.matches != 1)}"
    return (
        f"{review.player}{against}: {matches}, {review.won:,} won; {changes}; "
        f"{review.judged:,} of {counted(review.choices, 'choice')} judged; seed {review.seed}"
    )


def _verdict(review: Review) -> str:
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


def _warnings(review: Review) -> list[str]:
    notes = [f"It took {review.usage}"] if review.usage else []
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


def _table(review: Review) -> list[list[str]]:
    return [["habit", "cost a match", "95% interval", "times a match"]] + [
        [each.description, f"{each.cost:z.1%}", _span(each.interval), f"{each.times:.1f}"]
        for each in review.habits
    ]


def _key(review: Review) -> str:
    scope = "deals and the playouts" if review.matches >= MANY_MATCHES else "playouts in these matches alone"
    return f"A cost is the chance of winning given up, summed over a match. Intervals cover the luck of the {scope}."


def _caption(decision: Decision) -> str:
    return (
        f"Match {decision.match:,}, hand {decision.hand:,}, move {decision.move:,}: "
        f"cost {decision.cost:.1%} ({_span(decision.interval)})"
    )


def _command(decision: Decision) -> str:
    return f'eights hint "{decision.position}"'


def _span(interval: tuple[float, float]) -> str:
    return f"{interval[0]:z.1%} to {interval[1]:z.1%}"


def _as_text(review: Review) -> str:
    rows = _table(review)
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = [_heading(review), "", _verdict(review), *_warnings(review), ""]
    lines += ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]
    lines.append(_key(review))
    for decision in review.decisions[:_PRINTED]:
        lines += ["", _caption(decision), f"  {decision.reason}", f"  {_command(decision)}"]
    return "\n".join(map(printable, lines))


def _as_html(review: Review) -> str:
    from eights_agents._pages import document, grid, paragraph, picture  # imports Matplotlib, which is slow

    parts = [
        "<h1>Crazy Eights review</h1>",
        paragraph(_heading(review), "quiet"),
        paragraph(_verdict(review), "verdict"),
        *(paragraph(warning, "warning") for warning in _warnings(review)),
        "<h2>Habits</h2>",
        picture(_costs_plot(review), "A plot of the costs below"),
        grid(_table(review)),
        paragraph(_key(review), "quiet"),
        "<h2>Costliest positions</h2>",
    ]
    for each in review.decisions:
        lines = (_caption(each), "quiet"), (_scene(each), ""), (each.reason, ""), (_command(each), "command")
        parts.append(f'<div class="card">{"".join(paragraph(*line) for line in lines)}</div>')
    if not review.decisions:
        parts.append(paragraph("No move had a clear cost."))
    return document("Crazy Eights review", parts)


def _scene(decision: Decision) -> str:
    view = View.from_text(decision.position)
    sizes = view.hand_sizes[view.seat + 1 :] + view.hand_sizes[: view.seat]
    named = f", {SUIT_NAMES[view.suit]} named" if view.suit != view.top & 3 else ""
    return (
        f"Holding {' '.join(map(card_label, in_hand_order(view.hand)))} on {card_label(view.top)}{named}. "
        f"Cards in the other hands: {', '.join(map(str, sizes))}."
    )


def _costs_plot(review: Review) -> Any:
    from matplotlib.figure import Figure

    costs, lows, highs = np.array([(habit.cost, *habit.interval) for habit in review.habits]).T
    figure, rows = Figure(figsize=(5.5, 0.4 + 0.34 * len(costs))), np.arange(len(costs))
    axes = figure.add_axes((0, 0, 1, 1))
    colours = np.where(lows > 0, "#5b9bd1", "#c3cad2").tolist()
    axes.barh(
        rows, costs, 0.6, xerr=(costs - lows, highs - costs), color=colours, ecolor="#1d2530", capsize=3
    )
    axes.axvline(0, color="#56616e", linewidth=1)
    axes.set_yticks(rows, [habit.description for habit in review.habits])
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel="chance of winning given up in a match")
    axes.set_xlim(1.1 * min(0, lows.min()), 1.05 * max(_LEAST_SCALE, highs.max()))
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    axes.spines[["top", "right", "left"]].set_visible(False)
    return figure
