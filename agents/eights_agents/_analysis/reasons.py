"""Recommends a move, says why one move is better than another, and names the habit that the worse one shows."""

from typing import NamedTuple

import numpy as np

from eights_agents._analysis.trials import Trials, alternatives, declines_to_play, ordinary_moves, try_moves
from eights_env import Rules, View, observation
from eights_env._engine.api import attacking_cards, has, is_wild, points_of, unpacked
from eights_env._support import InputError, counted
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
# Two players who both draw on purpose can go on for ever, so no bot's plan is advised past this many moves.
LONG_HAND = 250
_PLAYOUTS = 12_000  # shared among the moves


class Reason(NamedTuple):
    habit: str  # of a player who prefers the worse move
    clause: str  # follows "it", said of the better move; empty if no reason is known
    evidence: str = ""  # figures that bear the clause out


def move_phrase(action: int) -> str:
    """Return the move as a phrase, such as `play 10♥`, `name clubs` or `draw`."""
    text = with_symbols(action_text(action))
    return {DRAW: text, PASS: text, CALL: "call last card"}.get(
        action, f"{'name' if action >= NAME_SUIT else 'play'} {text}"
    )


def why_better(view: View, better: int, worse: int, trials: Trials) -> Reason:
    """Explain why `better`, an ordinary move, beats `worse`. `trials` must hold both."""
    rules = view.rules
    if declines_to_play(view, worse):
        plain = better != CALL and not view.penalty and len(view.hand) > 1
        return Reason("needless_draw", _NEARER if plain else why_at_all(view, better))
    if better == CALL:
        return Reason("missed_call", why_at_all(view, better))
    if is_wild(rules, worse):
        name, several = RANK_NAMES[rules.wild_rank], sum(is_wild(rules, card) for card in view.hand) > 1
        plural = ("es" if name == "six" else "s") * several
        return Reason("early_wild", f"keeps your {name}{plural} for when nothing else fits")

    followed, instead = trials.followed(better), trials.followed(worse)
    blocks = instead - followed >= _CLEARLY_LESS
    blocking = "is harder for the next player to follow"
    chances = f" (they can {followed:.0%} of the time, against {instead:.0%})"
    if better >= NAME_SUIT:
        suit = better - NAME_SUIT
        if (held := _held(view, suit)) > _held(view, worse - NAME_SUIT):
            return Reason("poor_suit", f"is the suit of {held} of your cards")
        return Reason("poor_suit", blocking, chances) if blocks else Reason("poor_suit", "")

    points = _points(rules, better)
    sheds = _points_count(rules) and points > _points(rules, worse)
    shedding = Reason("high_cards", f"gets rid of {points} points that could count against you")
    if is_wild(rules, better):
        # A move that wins the hand no more often can only have gained by its points.
        if sheds and trials.hand_chance(better) <= trials.hand_chance(worse):
            return shedding
        return Reason("other", "lets you choose the suit")
    if _attacks(rules, better) and not _attacks(rules, worse):
        return Reason("other", "costs the next player a turn")
    if _attacks(rules, worse) and not _attacks(rules, better):
        return Reason("other", f"saves your {RANK_NAMES[action_text(worse)[0]]} for a better moment")
    if sheds and better & 3 == worse & 3:
        return shedding
    if blocks:
        return Reason("easy_lead", blocking, chances)
    if (held := _held(view, better & 3)) > _held(view, worse & 3):
        return Reason("other", f"leads {SUIT_NAMES[better & 3]}, of which you hold {held - 1} more")
    return shedding if sheds else Reason("other", "")


def why_at_all(view: View, move: int) -> str:
    """Return the reason for an ordinary move that has no alternative, as a clause that follows "it"."""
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
    """Return whether the points in a hand add to a score, or are likely to decide a blocked hand."""
    return (rules.target is not None and rules.scoring != "wins") or rules.empty_stock != "reshuffle"


class Advice(NamedTuple):
    move: int
    sentence: str  # names that move alone


def has_run_long(view: View) -> bool:
    """Return whether the hand has lasted `LONG_HAND` moves."""
    return view.rules.max_moves - int(observation.read(view.observation, "moves_left")) >= LONG_HAND


def advise(view: View, move: int | None = None, seed: int | None = 0) -> Advice:
    """Recommend a bot's `move`, or else the best move of ordinary play, to the seat whose turn it is.

    After `LONG_HAND` moves of a hand, ordinary play's move is recommended whatever the bot would do.
    """
    if not view.legal_actions:
        raise InputError("the match is over" if view.done else "it is not this seat's turn")
    if move is not None and (refusal := view.why_illegal(move)):
        raise InputError(refusal)
    if move is not None and has_run_long(view):
        ordinary = advise(view, seed=seed)
        if declines_to_play(view, move):
            return _advice(ordinary.move, ": this hand has run long, so it is time to shed cards")
        return ordinary
    if move is not None and declines_to_play(view, move):
        return _advice(move, ", although you could play")  # playouts cannot see what a bot means by it

    moves = ordinary_moves(view) if move is None else [move, *alternatives(view, move)]
    if len(moves) == 1:
        move, clause = moves[0], why_at_all(view, moves[0])
    else:
        trials = try_moves(view, moves, _PLAYOUTS // len(moves), np.random.default_rng(seed))
        move = trials.best(moves) if move is None else move
        clause = _advantage(view, move, trials)
    return _advice(move, clause and f": it {clause}")


def _advice(move: int, ending: str) -> Advice:
    phrase = move_phrase(move)
    return Advice(move, f"{phrase[0].upper()}{phrase[1:]}{ending}.")


def _advantage(view: View, move: int, trials: Trials) -> str:
    """Say what a move has over the best one that it clearly beats. Return "" if it beats none, or is beaten."""
    gains = {each: trials.gain(move, each).interval for each in trials.actions}
    beaten = [each for each, (low, _) in gains.items() if low > 0]
    if not beaten or CALL in gains or any(high < 0 for _, high in gains.values()):
        return ""
    return why_better(view, move, trials.best(beaten), trials).clause
