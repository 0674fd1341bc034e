"""What holds in every state that play can reach. A change to the rulebook may need one here."""

import math
from collections.abc import Iterator

import numpy as np

from eights_env._engine import turn, vectorised
from eights_env._engine.cardsets import cards_in, has
from eights_env._engine.columns import rows_of
from eights_env._engine.state import Records
from eights_env._rules import Rules, a_wild_card
from eights_env.cards import SUIT_NAMES, action_text


def contradictions(state: Records, rules: Rules) -> Iterator[str]:
    """Yield the reasons why no match can have reached a (1,) STATE."""
    for check in [_of_the_end] if state["winners"][0] else [_of_the_match, _of_the_pile, _of_the_turn]:
        yield from check(state, rules)


def _of_the_end(state: Records, rules: Rules) -> Iterator[str]:
    g = state[0]
    if np.count_nonzero(g["hand"]) < rules.players - 1:
        yield "only one seat can have gone out"
    if g["moves"] > rules.max_moves:
        yield f"moves cannot be above max_moves, which is {rules.max_moves}"
    if g["naming"] or g["penalty"]:
        yield "the match is over, so there is no suit to name and no penalty to draw"
    yield from _of_the_hand_number(state, rules)


def _of_the_hand_number(state: Records, rules: Rules) -> Iterator[str]:
    number = state["hand_number"][0]
    if rules.target is None and number:
        yield "with target=none there is a single hand, so scores and hand_number must be 0"
    if number >= rules.max_hands:
        yield f"hand_number is {number}, but must be below max_hands, which is {rules.max_hands}"


def _of_the_match(state: Records, rules: Rules) -> Iterator[str]:
    g = state[0]
    for seat in range(rules.players):
        if not g["hand"][seat]:
            yield f"seat {seat} holds no cards, so the hand would be over"
    if g["moves"] >= rules.max_moves:
        yield f"moves must be below max_moves, which is {rules.max_moves}"
    if rules.empty_stock == "end" and not g["stock"]:
        yield "the stock is empty, so under empty_stock=end the hand would be over"
    if rules.target and g["score"].max() >= rules.target:
        yield f"a score has reached the target of {rules.target}, so the match would be over"
    yield from _of_the_hand_number(state, rules)
    if g["score"].any() and not g["hand_number"]:
        yield "nobody has a score in the first hand, which is hand_number 0"
    if g["direction"] < 0 and rules.reverse_rank is None:
        yield "the direction is always left, since these rules have no reverse_rank"


def _of_the_pile(state: Records, rules: Rules) -> Iterator[str]:
    g, packed, top = state[0], vectorised.unpacked(rules), int(state["top"][0])
    is_wild = has(packed.wild_cards, top)
    if g["naming"] and not is_wild:
        yield f"a suit is named only after {a_wild_card(rules)}, but the top card is {action_text(top)}"
    if g["suit"] >= rules.suits:
        yield f"the suit cannot be {SUIT_NAMES[g['suit']]}, which this pack does not have"
    if g["suit"] != top & 3 and (g["naming"] or not is_wild):
        yield f"the suit cannot be {SUIT_NAMES[g['suit']]} on {action_text(top)}, since none has been named"
    if not (penalty := int(g["penalty"])):
        return
    sizes, own = packed.penalties.tolist(), packed.penalties[top]
    if not own:
        yield (
            f"a penalty needs a top card of the draw_two_rank, which is {rules.draw_two_rank or 'none'}, "
            f"or of the penalty_cards, which are {rules.penalty_cards}"
        )
    elif penalty % (step := math.gcd(*sizes)) and penalty != turn.MAX_PENALTY:
        yield f"a penalty grows by {step} cards at a time, so it cannot be {penalty}"
    elif penalty < own or (penalty > own and not rules.stacking):
        bound = "at least" if rules.stacking else "without stacking, exactly"
        yield f"the penalty on {action_text(top)} is {bound} {own}, not {penalty}"
    # Only the forgetful can draw a card back during a run of penalty cards, and play it again.
    elif penalty > (most := rules.decks * sum(sizes)) and not rules.last_card_penalty:
        yield f"the pack's penalty cards add up to a penalty of {most}, not {penalty}"


def _of_the_turn(state: Records, rules: Rules) -> Iterator[str]:
    g, packed = state[0], vectorised.unpacked(rules)
    seat, drawn, naming = int(g["current"]), int(g["drawn"]), int(g["naming"])
    hand = cards_in(g["hand"][seat], g["hand2"][seat])
    if drawn and g["penalty"]:
        yield "a penalty is drawn all at once, so drawn must be 0 while it is pending"
    if drawn > (rules.draw_limit or drawn):
        yield f"drawn is {drawn}, above the draw_limit of {rules.draw_limit}"
    if drawn >= len(hand) + naming:
        yield f"seat {seat} holds {len(hand)} cards, too few to have drawn {drawn} this turn"
    if g["called"] and not rules.last_card_penalty:
        yield "nobody calls under these rules, since last_card_penalty is 0"
    if g["called"] and not 2 <= len(hand) + naming <= 2 + drawn:
        yield f"a call is made with two cards in hand, but seat {seat} holds {len(hand)}"
    if g["passes"] >= rules.players:
        yield f"passes must be below {rules.players}, or the hand would be blocked"
    if g["passes"] and (drawn or naming or g["penalty"] or turn.can_draw(rows_of(state), packed)[0]):
        yield "passes counts idle turns in a row, which need a stock that had nothing to draw"
    if g["fitted"] and not drawn:
        yield "fitted speaks of the cards drawn this turn, but drawn is 0"
    if drawn and not naming:
        fitting = int(turn.fitting_cards(rows_of(state), packed)[0])
        fits = sum(has(fitting, card) for card in hand)
        if g["fitted"] and not fits:
            yield f"a drawn card fitted, but seat {seat} holds none that does"
        if not g["fitted"] and len(hand) - fits < drawn:
            yield f"none of {drawn} drawn cards fitted, but seat {seat} holds too few that do not fit"
