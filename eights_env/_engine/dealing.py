"""The start of a match and of each hand."""

from eights_env._engine.cardsets import ALL_CARDS, minus, plus
from eights_env._engine.chance import below, random_card, random_word
from eights_env._engine.counting import start_counting
from eights_env._engine.primitives import Ints, Options, Table, repeat, rule, when
from eights_env._engine.turn import legal_actions, seat_after, take_effect

# Entries of a seed's stream. Hand k takes its key from entry _HAND_KEYS + k.
_FIRST_DEALER, _NEXT_SEED, _HAND_KEYS = range(3)


@rule
def _deal_hands(g: Table, rules: Options) -> None:
    stock, stock2, key, picks = ALL_CARDS, rules.pack2, g.key, g.picks
    for seat in range(rules.players):
        hand, hand2 = 0, 0
        for _ in range(rules.cards_dealt):
            card = 1 << random_card(random_word(key, picks), stock, stock2)
            stock, stock2 = minus(stock, stock2, card)
            hand, hand2 = plus(hand, hand2, card)
            picks = picks + 1
        g.hand[seat], g.hand2[seat] = hand, hand2
    g.stock, g.stock2, g.picks = stock, stock2, picks


@rule
def _has_no_starter(g: Table, rules: Options) -> Ints:
    return g.stock & rules.starters == 0


@rule
def open_play(g: Table, rules: Options, starter: Ints) -> None:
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


@rule
def _deal(g: Table, rules: Options) -> None:
    g.key = random_word(g.seed, _HAND_KEYS + g.hand_number)
    g.picks = g.stock = 0
    repeat(_has_no_starter, _deal_hands, g, rules)
    starter = random_card(random_word(g.key, g.picks), g.stock & rules.starters, g.stock2 & rules.starters)
    g.picks += 1
    open_play(g, rules, starter)


@rule
def _clear_match(g: Table, rules: Options) -> None:
    g.dealer = below(random_word(g.seed, _FIRST_DEALER), rules.players)
    g.hand_number = g.winners = 0
    for seat in range(rules.players):
        g.score[seat] = 0


@rule
def start_match(g: Table, rules: Options, seed: Ints) -> None:
    g.seed = seed
    g.action = g.ending = g.hand_winners = g.share = 0
    _clear_match(g, rules)
    _deal(g, rules)


@rule
def _move_the_deal(g: Table, rules: Options) -> None:
    g.hand_number += 1
    g.dealer = seat_after(rules, g.dealer, 1)


@rule
def _move_to_next_seed(g: Table, rules: Options) -> None:
    g.seed = random_word(g.seed, _NEXT_SEED)
    _clear_match(g, rules)


@rule
def deal_on(g: Table, rules: Options, autoreset: bool) -> None:
    """After a hand has ended, deal the next; with `autoreset`, a new match follows a finished one."""
    when(g.winners == 0, _move_the_deal, g, rules)
    if autoreset:
        when(g.winners != 0, _move_to_next_seed, g, rules)
    when(g.winners == 0, _deal, g, rules)
