"""Moves and results in words."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from rich.cells import cell_len, set_cell_size

from eights_env import Event, Game, Rules
from eights_env._rules import differences
from eights_env.cards import action_text
from eights_env.rendering._text import (
    card_label,
    in_hand_order,
    plain_name,
    sentence,
    turn_phrase,
    with_symbols,
)

_ENDINGS = {
    "blocked": "is blocked: the fewest points win",
    "stalled": "has reached its limit of moves: the fewest points win",
    "forfeit": "ends in a forfeit",
}


def seat_names(players: Sequence[str]) -> list[str]:
    """Return names that are safe to print, with the seat added where two are alike."""
    names = [plain_name(name) for name in players]
    return [
        plain_name(f"{name} {seat}") if names.count(name) > 1 else name for seat, name in enumerate(names)
    ]


def action_label(action: int) -> str:
    return with_symbols(action_text(action))


def rules_line(rules: Rules) -> str:
    changes = differences(rules, Rules(players=rules.players))
    return f"Crazy Eights for {rules.players}: " + (", ".join(changes) or "classic rules")


def turn_lines(events: Iterable[Event], names: Sequence[str], viewer: int | None) -> list[str]:
    """Return a line for each run of moves by one seat. Of drawn cards, a viewer sees only its own."""
    seen = (event if viewer in (None, event.seat) else event._replace(cards=()) for event in events)
    turns = groupby(seen, lambda event: event.seat)
    return [f"{sentence(names[seat], turn_phrase(run))}." for seat, run in turns]


def deal_line(game: Game, names: Sequence[str]) -> str:
    return turn_lines(game.history[:1], names, None)[0]


def score_sheet(game: Game, names: Sequence[str]) -> list[str]:
    """Return the lines that score a game from `last_hand`, and name the match's winners if it is over."""
    number, result = len(game.results), game.results[-1]
    if result.ending == "out":
        lines = [f"Hand {number}: {sentence(names[result.winners[0]], 'wins')} by going out."]
    else:
        lines = [f"Hand {number} {_ENDINGS[result.ending]}."]
    width = max(map(cell_len, names))
    lines.append(f"  {'':{width}}  held  gain  score  cards left")
    for seat, cards in enumerate(map(in_hand_order, game.hands)):
        figures = f"{result.points[seat]:>4}  {result.gains[seat]:>+4}  {game.scores[seat]:>5}"
        lines.append(f"  {set_cell_size(names[seat], width)}  {figures}  {' '.join(map(card_label, cards))}")
    if len(game.winners) == 1:
        lines.append(sentence(names[game.winners[0]], "wins the match."))
    elif game.winners:
        lines.append(f"The match is shared by {', '.join(names[seat] for seat in game.winners)}.")
    return lines
