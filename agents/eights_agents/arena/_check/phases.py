"""The kinds of decision that a bot must be able to make, and play that leads to each of them."""

from collections.abc import Iterator

import numpy as np

from eights_env import Game, Rules, View
from eights_env.cards import CALL, DRAW, NAME_SUIT, NUM_CARDS, PASS

PLAYING, DRAWING, NAMING = "playing a card", "having to draw", "naming a suit"
PENALTY, EMPTY_STOCK, PASSING, CALLING = "facing a penalty", "an empty stock", "having to pass", "the call"
PHASES = PLAYING, DRAWING, NAMING, PENALTY, EMPTY_STOCK, PASSING, CALLING

# The default rules, and rules that add all the other phases and a larger table.
USUAL_RULES = Rules(), Rules.preset("action", players=3, last_card_penalty=2, empty_stock="pass")

_SEARCH_MOVES, _MOVES_IN_A_MATCH = 12_000, 400


def phase_of(view: View) -> str:
    legal = view.legal_actions
    tests = (
        (NAMING, NAME_SUIT <= legal[0] < CALL),
        (CALLING, CALL in legal),
        (PENALTY, view.penalty > 0),
        (PASSING, legal[0] == PASS),
        (EMPTY_STOCK, view.stock_size == 0),
        (DRAWING, legal[0] == DRAW),
    )
    return next((phase for phase, holds in tests if holds), PLAYING)


def sparring_move(game: Game, rng: np.random.Generator, hoards: bool) -> int:
    """Choose any card that fits. A player that `hoards` draws while it may, which empties the stock."""
    legal = game.legal_actions
    if hoards and DRAW in legal:
        return DRAW
    choices = [action for action in legal if action < NUM_CARDS] or legal
    return choices[rng.integers(len(choices))]


def positions(rules: Rules, rng: np.random.Generator) -> Iterator[View]:
    """Yield positions from matches without the bot, for phases that its own play did not reach."""
    moves = 0
    while moves < _SEARCH_MOVES:
        game, hoards = Game(rules, int(rng.integers(2**63))), bool(rng.integers(2))
        for _ in range(_MOVES_IN_A_MATCH):
            if game.done:
                break
            yield game.view()
            game.step(sparring_move(game, rng, hoards and game.current == 0))
            moves += 1
