"""Why one move is better than another: the habit that the worse one shows, and the reason in words."""

from typing import NamedTuple

from eights_agents._analysis.trials import Trials, declines_to_play
from eights_env import Rules, View
from eights_env._engine.api import attacking_cards, has, is_wild, points_of, unpacked
from eights_env._rules import a_wild_card
from eights_env._support import counted
from eights_env.cards import CALL, DRAW, NAME_SUIT, NUM_CARDS, PASS, RANK_NAMES, SUIT_NAMES, action_text
from eights_env.rendering._text import with_symbols

HABITS = {
    "early_wild": "spending {a_wild} early",
    "poor_suit": "naming a poor suit",
    "easy_lead": "leading into what the next player holds",
    "high_cards": "keeping high cards too long",
    "needless_draw": "drawing needlessly",
    "missed_call": "not calling last card",
    "other": "other choices of card",
}
_NEARER = "brings you a card nearer to going out"
_CLEARLY_LESS = 0.08  # in the chance that the next player can follow


class Reason(NamedTuple):
    habit: str  # of a player who prefers the worse move
    clause: str  # follows "it" or "which", said of the better move


def habit_title(habit: str, rules: Rules) -> str:
    return HABITS[habit].format(a_wild=a_wild_card(rules))


def wild_name(rules: Rules, plural: bool) -> str:
    name = RANK_NAMES[rules.wild_rank]
    return name + ("es" if name == "six" else "s") * plural


def move_phrase(action: int) -> str:
    """`play 10♥`, `name clubs`, `draw`."""
    text = with_symbols(action_text(action))
    return {DRAW: text, PASS: text, CALL: "call last card"}.get(
        action, f"{'name' if action >= NAME_SUIT else 'play'} {text}"
    )


def why_better(view: View, better: int, worse: int, trials: Trials) -> Reason:
    """`better` is an ordinary move, and `trials` holds both."""
    rules = view.rules
    if declines_to_play(view, worse):
        plain = better != CALL and not view.penalty and len(view.hand) > 1
        return Reason("needless_draw", _NEARER if plain else why_at_all(view, better))
    if better == CALL:
        return Reason("missed_call", why_at_all(view, better))
    if is_wild(rules, worse):
        several = sum(is_wild(rules, card) for card in view.hand) > 1
        return Reason("early_wild", f"keeps your {wild_name(rules, several)} for when nothing else fits")

    followed, instead = trials.followed(better), trials.followed(worse)
    blocks = instead - followed >= _CLEARLY_LESS
    chances = f"{followed:.0%} of the time, against {instead:.0%} after {with_symbols(action_text(worse))}"
    blocking = f"is harder for the next player to follow ({chances})"
    often = "wins more often when the hand is played out"
    if better >= NAME_SUIT:
        suit = better - NAME_SUIT
        if (held := _held(view, suit)) > _held(view, worse - NAME_SUIT):
            return Reason("poor_suit", f"suits {held} of your cards")
        return Reason("poor_suit", blocking if blocks else often)

    points = _points(rules, better)
    sheds = _points_count(rules) and points > _points(rules, worse)
    shedding = Reason("high_cards", f"sheds {points} points that could count against you")
    if is_wild(rules, better):
        # A move that wins the hand no more often can only have gained by its points.
        if sheds and trials.hand_chance(better) <= trials.hand_chance(worse):
            return shedding
        return Reason("other", "lets you choose the suit")
    if _attacks(rules, better) and not _attacks(rules, worse):
        return Reason("other", "costs the next player a turn")
    if _attacks(rules, worse) and not _attacks(rules, better):
        return Reason("other", f"saves {with_symbols(action_text(worse))} for a better moment")
    if sheds and better & 3 == worse & 3:
        return shedding
    if blocks:
        return Reason("easy_lead", blocking)
    if (held := _held(view, better & 3)) > _held(view, worse & 3):
        return Reason("other", f"leads {SUIT_NAMES[better & 3]}, of which you hold {held - 1} more")
    return shedding if sheds else Reason("other", often)


def why_at_all(view: View, move: int) -> str:
    """A clause for an ordinary move that has no rival."""
    if move == CALL:
        return f"spares you a penalty of {counted(view.rules.last_card_penalty, 'card')}"
    if move in (DRAW, PASS):
        return "is all that you can do, since " + (
            "nothing answers the penalty" if view.penalty else "no card fits"
        )
    if len(view.hand) == 1:
        return "is your last card, and wins the hand"
    if view.penalty:
        return "passes the penalty on"
    alone = sum(action < NUM_CARDS for action in view.legal_actions) == 1
    return "is the only card that fits" if alone else _NEARER


def _held(view: View, suit: int) -> int:
    return sum(card & 3 == suit and not is_wild(view.rules, card) for card in view.hand)


def _points(rules: Rules, card: int) -> int:
    return int(points_of(unpacked(rules), 1 << card, 0))


def _attacks(rules: Rules, card: int) -> bool:
    return bool(has(attacking_cards(unpacked(rules)), card))


def _points_count(rules: Rules) -> bool:
    """Whether they add to a score, or are likely to decide a blocked hand."""
    return (rules.target is not None and rules.scoring != "wins") or rules.empty_stock != "reshuffle"
