"""What is in the pack, and what its cards do. Code outside the rulebook asks here, and assumes nothing."""

from eights_env._engine.cardsets import ALL_CARDS
from eights_env._engine.primitives import Ints, PackedRules, State, rule


@rule
def pack_of(rules: PackedRules) -> tuple[Ints, Ints]:
    return ALL_CARDS, rules.pack2


@rule
def penalty_of(rules: PackedRules, played: Ints) -> Ints:
    """How many cards the next player must draw for a card, given as its mask."""
    return 2 * (played & rules.draw_two_cards != 0)


@rule
def answering_cards(g: State, rules: PackedRules) -> Ints:
    """The cards that pass a pending penalty on."""
    return rules.draw_two_cards


@rule
def skipping_cards(rules: PackedRules) -> Ints:
    """The cards that cost the next player a turn. Between two players, a reverse does."""
    return rules.skip_cards | (rules.reverse_cards if rules.players == 2 else 0)


@rule
def attacking_cards(rules: PackedRules) -> Ints:
    """The penalty cards and the skips."""
    return rules.draw_two_cards | rules.skip_cards
