"""Why `turn.legal_actions` leaves an action out, in words for the player."""

from eights_env._engine.cardsets import has
from eights_env._engine.state import Records, pack_rules
from eights_env._rules import Rules, a_wild_card
from eights_env.cards import CALL, DRAW, NAME_SUIT, NUM_CARDS, PASS, RANK_NAMES, SUIT_NAMES, action_text


def is_wild(rules: Rules, action: int) -> bool:
    return bool(has(pack_rules(rules)["wild_cards"][0], action))


def _what_answers(rules: Rules) -> str:
    if not rules.stacking:
        return "cannot be passed on"
    if rules.penalty_cards:
        return "only a penalty card of the same rank or suit passes on"
    return "only another draw-two card passes on"


def why_illegal(known: Records, rules: Rules, action: int) -> str | None:
    """Return why an action is illegal, or None. `known` is (1,) STATE after `hide_secrets`, so nothing leaks."""
    g = known[0]
    legal = g["legal"]
    if has(legal, action):
        return None
    if not legal:
        return "The match is over" if g["winners"] else "It is not your turn"
    if NAME_SUIT + rules.suits <= action < CALL:
        return f"This pack has no {action_text(action)}"
    if g["naming"]:
        return f"Your {RANK_NAMES[rules.wild_rank]} needs a suit first"
    if NAME_SUIT <= action < CALL:
        return f"A suit is named only after {a_wild_card(rules)}"
    if action == CALL and not rules.last_card_penalty:
        return "These rules have no last-card call"
    if action == CALL:
        return "You call once, when you hold two cards and can play one"
    if action < NUM_CARDS and not has(g["hand"][g["current"]], action):
        return f"You do not hold {action_text(action)}"
    if g["penalty"] and action != DRAW:
        return f"You face a draw of {g['penalty']}, which {_what_answers(rules)}"
    if action == DRAW and has(legal, PASS):
        return "No more cards can be drawn this turn"
    if action == PASS and has(legal, DRAW):
        return "You cannot pass while you can still draw"
    if action in (DRAW, PASS):
        return "You have a card that fits, and now have to play"
    if is_wild(rules, action):
        return f"These rules do not let you finish on {a_wild_card(rules)}"
    top, suit = action_text(g["top"]), SUIT_NAMES[g["suit"]]
    return f"{action_text(action)} does not fit: the top card is {top} and the suit is {suit}"
