"""A turn: what the mover may do, and what each action does."""

from eights_env._engine import counting
from eights_env._engine.cardsets import RANK_CARDS, SUIT_CARDS, hand_size, has, minus, plus, without
from eights_env._engine.chance import random_bit, random_card, random_word
from eights_env._engine.primitives import Ints, PackedRules, State, as_index, least, repeat, rule, when, where
from eights_env._engine.roles import answering_cards, skipping_cards
from eights_env._engine.scoring import end_hand, forfeit
from eights_env._engine.state import BLOCKED, END, FORFEIT, FREE, LIMITED, NEVER, OUT, RESHUFFLE, STALLED
from eights_env.cards import CALL, DRAW, NAME_SUIT, NUM_CARDS, PASS

MAX_PENALTY = 2 * NUM_CARDS  # more could never be drawn


@rule
def _wrapped(rules: PackedRules, seat: Ints) -> Ints:
    """Return the seat, counting from the end if it is negative."""
    return seat + (seat >> 63 & rules.players)


@rule
def seat_after(rules: PackedRules, seat: Ints, steps: Ints) -> Ints:
    """Return the seat so many steps to the left, for -players <= steps <= players, without a slow division."""
    return _wrapped(rules, _wrapped(rules, seat + steps) - rules.players)


@rule
def seat_left(rules: PackedRules, seat: Ints) -> Ints:
    return as_index(_wrapped(rules, seat + (1 - rules.players)))


@rule
def place_of(rules: PackedRules, seat: Ints, observer: Ints) -> Ints:
    """Return how many steps to the observer's left a seat is."""
    return _wrapped(rules, seat - observer)


@rule
def _fitting_ranks(g: State, rules: PackedRules) -> Ints:
    ranks = rules.wild_cards | RANK_CARDS << (g.top & ~3)
    if rules.finish_on_eight:
        return ranks
    return where(hand_size(g, g.current) == 1, ranks & ~rules.wild_cards, ranks)


@rule
def fitting_cards(g: State, rules: PackedRules) -> Ints:
    """Return the mask of the cards that would fit if the mover held them."""
    return _fitting_ranks(g, rules) | SUIT_CARDS << g.suit & ~rules.wild_cards


@rule
def can_draw(g: State, rules: PackedRules) -> Ints:
    if rules.empty_stock == RESHUFFLE:
        return g.stock | g.discards != 0
    return g.stock != 0


@rule
def legal_actions(g: State, rules: PackedRules) -> Ints:
    """Return the mask of the mover's legal actions."""
    hand = g.hand[as_index(g.current)]
    plays = hand & fitting_cards(g, rules)
    unforced = (plays == 0) | (rules.voluntary_draw == FREE)
    still_looking = (g.fitted == 0) & (rules.voluntary_draw == LIMITED)
    has_draws = g.drawn < rules.draw_limit
    may_draw = can_draw(g, rules) & has_draws & (unforced | still_looking)
    may_pass = ~may_draw & (unforced | still_looking & ~has_draws)
    legal = plays | may_draw * (1 << DRAW) | may_pass * (1 << PASS)

    if rules.penalty_cards:
        penalised, answers = g.penalty > 0, hand & answering_cards(g, rules)
        may_pay = (answers == 0) | (rules.voluntary_draw != NEVER)
        plays = where(penalised, answers, plays)
        legal = where(penalised, answers | may_pay * (1 << DRAW), legal)
    if rules.last_card_penalty:
        legal |= ((plays != 0) & (g.called == 0) & (hand_size(g, g.current) == 2)) * (1 << CALL)
    return where(g.naming != 0, rules.suit_actions, legal)


@rule
def next_turn(g: State, rules: PackedRules, steps: Ints) -> None:
    g.current = seat_after(rules, g.current, steps * g.direction)
    g.drawn = g.fitted = g.called = 0


@rule
def take_effect(g: State, rules: PackedRules, played: Ints) -> None:
    """Apply the top card's reverse, penalty or skip, and end the turn. `played` is its mask, or 0 for no effect."""
    if rules.reverse_cards:
        g.direction *= where(played & rules.reverse_cards != 0, -1, 1)
    if rules.penalty_cards:
        g.penalty = least(g.penalty + rules.penalties[g.top] * (played != 0), MAX_PENALTY)
    skipping = skipping_cards(rules)
    next_turn(g, rules, 1 + (played & skipping != 0) if skipping else 1)


@rule
def _reshuffle(g: State, rules: PackedRules) -> None:
    counting.note_reshuffle(g, rules)
    g.stock, g.stock2 = g.discards, g.discards2
    g.discards = g.discards2 = 0
    g.reshuffles += 1


@rule
def _take_card(g: State, rules: PackedRules) -> Ints:
    """Move a card from the stock to the mover's hand, and return it."""
    when(g.stock == 0, _reshuffle, g, rules)
    seat, stock, stock2 = as_index(g.current), g.stock, g.stock2
    hand, hand2 = g.hand[seat], g.hand2[seat]
    word = random_word(g.key, g.picks)
    card = random_card(rules, word, stock, stock2)
    if rules.stacked:
        wanted = without(rules.stacked, rules.stacked2, hand, hand2)[0] & stock
        card = where(wanted != 0, random_bit(word, wanted), card)
    g.picks += 1
    g.stock, g.stock2 = minus(stock, stock2, 1 << card)
    g.hand[seat], g.hand2[seat] = plus(hand, hand2, 1 << card)
    counting.note_card_taken(g, seat, card)
    return card


@rule
def _owes_a_card(g: State, rules: PackedRules) -> Ints:
    return (g.owed > 0) & can_draw(g, rules)


@rule
def _take_owed_card(g: State, rules: PackedRules) -> None:
    _take_card(g, rules)
    g.owed -= 1


@rule
def _take_penalty(g: State, rules: PackedRules) -> None:
    """Make the mover draw the cards that it owes, or as many of them as there are."""
    repeat(_owes_a_card, _take_owed_card, g, rules)
    g.owed = 0


@rule
def _finish_play(g: State, rules: PackedRules) -> None:
    take_effect(g, rules, 1 << g.top)


@rule
def _play(g: State, rules: PackedRules) -> None:
    seat, card = as_index(g.current), g.action
    g.hand[seat], g.hand2[seat] = minus(g.hand[seat], g.hand2[seat], 1 << card)
    g.discards, g.discards2 = plus(g.discards, g.discards2, 1 << g.top)
    g.top, g.suit, g.passes = card, card & 3, 0
    cards_left = hand_size(g, seat)
    counting.note_card_played(g, rules, seat, card, cards_left)
    if rules.last_card_penalty:
        g.owed = rules.last_card_penalty * ((cards_left == 1) & (g.called == 0))
        when(g.owed > 0, _take_penalty, g, rules)
    goes_on, is_wild = cards_left > 0, has(rules.wild_cards, card)
    g.ending = where(goes_on, 0, OUT)
    g.naming = goes_on & is_wild
    when(goes_on & ~is_wild, _finish_play, g, rules)


@rule
def _draw(g: State, rules: PackedRules) -> None:
    counting.note_stuck(g, _fitting_ranks(g, rules))
    card = _take_card(g, rules)
    g.drawn += 1
    g.fitted |= has(fitting_cards(g, rules), card)
    g.passes = 0


@rule
def _pay_penalty(g: State, rules: PackedRules) -> None:
    counting.note_lack(g, rules.answering_ranks & RANK_CARDS << (g.top & ~3))
    g.owed = g.penalty
    _take_penalty(g, rules)
    g.penalty = g.passes = 0
    next_turn(g, rules, 1)


@rule
def _pass(g: State, rules: PackedRules) -> None:
    counting.note_stuck(g, _fitting_ranks(g, rules))
    g.passes += g.drawn == 0
    g.ending = where(g.passes >= rules.players, BLOCKED, 0)
    next_turn(g, rules, 1)


@rule
def _name_suit(g: State, rules: PackedRules) -> None:
    g.suit = g.action - NAME_SUIT
    g.naming = 0
    next_turn(g, rules, 1)


@rule
def _call(g: State, rules: PackedRules) -> None:
    g.called = 1


@rule
def _rarer_action(g: State, rules: PackedRules) -> None:
    action = g.action
    when(action == DRAW, _pay_penalty, g, rules)
    when(action == PASS, _pass, g, rules)
    when((action >= NAME_SUIT) & (action < CALL), _name_suit, g, rules)
    when(action == CALL, _call, g, rules)
    when(action == FORFEIT, forfeit, g, rules)


@rule
def act(g: State, rules: PackedRules, action: Ints) -> None:
    """Take a legal action, or forfeit. If that ends the hand it is scored, and `g.ending` says how."""
    g.action, g.ending = action, 0
    g.moves += 1
    plays, draws = action < NUM_CARDS, (action == DRAW) & (g.penalty == 0)
    when(plays, _play, g, rules)
    when(draws, _draw, g, rules)
    when(~(plays | draws), _rarer_action, g, rules)

    ending = g.ending
    if rules.empty_stock == END:
        ending = where((ending == 0) & (g.stock == 0), BLOCKED, ending)
    ending = where((ending == 0) & (g.moves >= rules.max_moves), STALLED, ending)
    g.ending = ending
    g.legal = where(ending == 0, legal_actions(g, rules), 0)
    when((ending != 0) & (action != FORFEIT), end_hand, g, rules)
