"""Legal actions and turn order, move by move against OpenSpiel's own game, which is fed our cards."""

import random

import pyspiel
import pytest
from engine_helpers import choose, hands

from eights_env import Game, Rules
from eights_env.cards import DRAW, NUM_CARDS, PASS

SPECIAL = {"draw_two_rank": "2", "skip_rank": "Q", "reverse_rank": "A", "starter": "acts"}


def dealt_alike(theirs, game):
    state, players, dealt = theirs.new_initial_state(), game.rules.players, hands(game)
    state.apply_action(NUM_CARDS + game.dealer)
    for index in range(players * game.rules.cards_dealt):
        state.apply_action(dealt[(game.dealer + 1 + index) % players][index // players])
    state.apply_action(game.view().top)
    return state


def compare_one_hand(theirs, game, chance):
    """Return how many moves were compared before the end, or before a known difference."""
    state, moves = dealt_alike(theirs, game), 0
    while not game.done:
        view = game.view()
        if view.penalty > view.stock_size:  # OpenSpiel treats a 2 as a plain card once the stock runs out
            return moves
        assert (state.current_player(), state.legal_actions()) == (game.current, list(game.legal_actions))
        action = choose(game, chance)
        if action == PASS and not view.stock_size:  # it counts the passes that block a hand differently
            if len(view.legal_actions) == 1:
                return moves
            action = view.legal_actions[0]
        game.step(action)
        state.apply_action(action)
        for card in game.view(view.seat).history[-1].cards:
            if not state.is_chance_node():
                state.apply_action(DRAW)
            state.apply_action(card)
        moves += 1
    assert game.results[0].ending == "out"
    assert state.is_terminal()
    return moves


# OpenSpiel's two-player ace gives no extra turn, so action cards are compared from three players up.
@pytest.mark.parametrize(
    ("players", "special"), [(2, False), (3, False), (7, False), (3, True), (4, True), (5, True), (8, True)]
)
@pytest.mark.parametrize("draws", [1, 5])
def test_open_spiel_agrees(players, special, draws):
    parameters = {"players": players, "max_draw_cards": draws, "use_special_cards": special}
    theirs = pyspiel.load_game("crazy_eights", parameters | {"reshuffle": False, "max_turns": 1000})
    rules = Rules(
        players=players,
        decks=2 if players > 5 else 1,
        voluntary_draw="free",
        draw_limit=draws,
        empty_stock="pass",
        target=None,
        **SPECIAL if special else {},
    )
    moves = sum(compare_one_hand(theirs, Game(rules, seed), random.Random(seed)) for seed in range(60))
    assert moves > 2000
