"""What is in the pack, and what its cards do. Code outside the rulebook asks here, and assumes nothing."""

from eights_env._engine.cardsets import RANK_CARDS, SUIT_CARDS
from eights_env._engine.primitives import Ints, PackedRules, State, rule


@rule
def pack_of(rules: PackedRules) -> tuple[Ints, Ints]:
    return rules.pack, rules.pack2


@rule
def answers_to(cards: Ints, top: Ints) -> Ints:
    """Return those of the penalty cards `cards` that can be played on `top`, which is not wild."""
    return cards & (RANK_CARDS << (top & ~3) | SUIT_CARDS << (top & 3))


@rule
def answering_cards(g: State, rules: PackedRules) -> Ints:
    """Return the cards that pass a pending penalty on."""
    return answers_to(rules.answers, g.top)


@rule
def skipping_cards(rules: PackedRules) -> Ints:
    """Return the cards that cost the next player a turn. Between two players, a reverse does."""
    return rules.skip_cards | (rules.reverse_cards if rules.players == 2 else 0)


@rule
def attacking_cards(rules: PackedRules) -> Ints:
    """Return the penalty cards and the skips."""
    return rules.penalty_cards | rules.skip_cards
