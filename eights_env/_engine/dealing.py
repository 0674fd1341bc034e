"""The start of a match and of each hand."""

from collections.abc import Iterable

from eights_env._engine.cardsets import minus, without
from eights_env._engine.chance import below, random_card, random_word, word_ahead, words_ahead
from eights_env._engine.counting import start_counting
from eights_env._engine.primitives import Ints, PackedRules, State, repeat, rule, when
from eights_env._engine.turn import legal_actions, seat_after, take_effect

# Entries of a seed's stream. Hand k takes its key from entry _HAND_KEYS + k.
_FIRST_DEALER, _NEXT_SEED, _HAND_KEYS = range(3)


@rule
def _deal_hands(g: State, rules: PackedRules) -> None:
    g.stock, g.stock2 = rules.pack, rules.pack2
    stock, stock2, dealt = g.stock, g.stock2, rules.cards_dealt
    words = words_ahead(g.key, g.picks, rules.players * dealt)
    for seat in range(rules.players):
        before, before2 = stock, stock2
        for index in range(seat * dealt, (seat + 1) * dealt):
            card = random_card(rules, word_ahead(words, index), stock, stock2)
            stock, stock2 = minus(stock, stock2, 1 << card)
        g.hand[seat], g.hand2[seat] = without(before, before2, stock, stock2)
    g.stock, g.stock2 = stock, stock2
    g.picks += rules.players * dealt


@rule
def _has_no_starter(g: State, rules: PackedRules) -> Ints:
    return g.stock & rules.starters == 0


@rule
def open_play(g: State, rules: PackedRules, starter: Ints) -> None:
    """With the hands dealt, turn a card of the stock up and find who leads."""
    g.stock, g.stock2 = minus(g.stock, g.stock2, 1 << starter)
    g.top, g.suit = starter, starter & 3
    g.discards = g.discards2 = 0
    g.moves = g.reshuffles = 0
    g.naming = g.penalty = g.passes = 0
    g.current, g.direction = g.dealer, 1
    take_effect(g, rules, 1 << starter & rules.acting_starters)
    start_counting(g, rules)
    g.legal = legal_actions(g, rules)


def deal_given(g: State, rules: PackedRules, dealer: Ints, hands: Iterable[Ints], starter: Ints) -> None:
    """Deal these piles, by seat, and this starter, in NumPy. The pack must be able to supply them."""
    stock = rules.pack, rules.pack2
    for seat, hand in enumerate(hands):
        g.hand[seat], g.hand2[seat] = hand
        stock = without(*stock, *hand)
    g.stock, g.stock2, g.dealer = *stock, dealer
    open_play(g, rules, starter)


@rule
def _deal(g: State, rules: PackedRules) -> None:
    g.key = random_word(g.seed, _HAND_KEYS + g.hand_number)
    g.picks = g.stock = 0
    repeat(_has_no_starter, _deal_hands, g, rules)
    word = random_word(g.key, g.picks)
    starter = random_card(rules, word, g.stock & rules.starters, g.stock2 & rules.starters)
    g.picks += 1
    open_play(g, rules, starter)


@rule
def _clear_match(g: State, rules: PackedRules) -> None:
    g.dealer = below(random_word(g.seed, _FIRST_DEALER), rules.players)
    g.hand_number = g.winners = 0
    for seat in range(rules.players):
        g.score[seat] = 0


@rule
def start_match(g: State, rules: PackedRules, seed: Ints) -> None:
    g.seed = seed
    g.action = g.ending = g.hand_winners = g.share = 0
    _clear_match(g, rules)
    _deal(g, rules)


@rule
def _move_the_deal(g: State, rules: PackedRules) -> None:
    g.hand_number += 1
    g.dealer = seat_after(rules, g.dealer, 1)


@rule
def _move_to_next_seed(g: State, rules: PackedRules) -> None:
    g.seed = random_word(g.seed, _NEXT_SEED)
    _clear_match(g, rules)


@rule
def deal_on(g: State, rules: PackedRules, autoreset: bool) -> None:
    """After a hand has ended, deal the next; with `autoreset`, a new match follows a finished one."""
    when(g.winners == 0, _move_the_deal, g, rules)
    if autoreset:
        when(g.winners != 0, _move_to_next_seed, g, rules)
    when(g.winners == 0, _deal, g, rules)
