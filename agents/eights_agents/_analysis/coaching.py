"""One move, and the reason for it in a sentence."""

from typing import NamedTuple

import numpy as np

from eights_agents._analysis.reasons import move_phrase, why_at_all, why_better, wild_name
from eights_agents._analysis.trials import Trials, alternatives, declines_to_play, ordinary_moves, try_moves
from eights_env import View
from eights_env._support import InputError
from eights_env.cards import CALL, PASS

_PLAYOUTS = 12_000  # shared among the moves


class Advice(NamedTuple):
    move: int
    sentence: str  # names the move, and says why
    ordinary: int  # the playouts' own choice; beside a draw on purpose, the best card


def advise(view: View, move: int | None = None, seed: int | None = 0) -> Advice:
    """The best move of ordinary play for the seat to move, or a bot's `move` explained."""
    if not view.legal_actions:
        raise InputError("the match is over" if view.done else "it is not this seat's turn")
    if move is not None and (refusal := view.why_illegal(move)):
        raise InputError(refusal)
    moves = ordinary_moves(view) if move is None else [move, *alternatives(view, move)]
    if len(moves) == 1:
        return Advice(moves[0], f"{_order(moves[0])}: it {why_at_all(view, moves[0])}.", moves[0])

    rng = np.random.default_rng(seed)
    trials = try_moves(view, moves, _PLAYOUTS // len(moves), rng)
    best = trials.best([each for each in moves if not declines_to_play(view, each)])
    if CALL in moves:
        best = CALL
    move = best if move is None else move
    if declines_to_play(view, move):
        instead = move_phrase(best).replace("play", "the best card is").replace("call", "else call")
        sentence = f"{_purpose(view, move)}; {instead}, which {_merit(view, best, trials)}."
    elif move == best:
        sentence = f"{_order(move)}: it {_merit(view, move, trials)}."
    else:
        # The best of several noisy figures flatters itself, so new deals judge between the two.
        again = try_moves(view, (move, best), _PLAYOUTS // 4, rng)
        if best == CALL or again.gain(best, move).interval[0] > 0:
            clause = why_better(view, best, move, again).clause
            sentence = f"{_order(move)}, says the bot; playouts would {move_phrase(best)}, which {clause}."
        else:
            sentence = f"{_order(move)}: it {_merit(view, move, trials)}."
    return Advice(move, sentence, best)


def _order(move: int) -> str:
    phrase = move_phrase(move)
    return phrase[0].upper() + phrase[1:]


def _purpose(view: View, move: int) -> str:
    if view.penalty:
        return "Draw on purpose, to keep your answer to the penalty"
    if move == PASS:
        return "Pass on purpose, to keep your cards"
    return f"Draw on purpose, to collect {wild_name(view.rules, plural=True)}"


def _merit(view: View, move: int, trials: Trials) -> str:
    """What it has over the best rival that it clearly beats."""
    rivals = [each for each in trials.actions if each != move and not declines_to_play(view, each)]
    if move == CALL or not rivals:
        return why_at_all(view, move)
    if beaten := [each for each in rivals if trials.gain(move, each).interval[0] > 0]:
        return why_better(view, move, trials.best(beaten), trials).clause
    return f"does about as well as {move_phrase(trials.best(rivals)).partition(' ')[2]}"
