"""The cards that a `Rules` deals and the roles that it gives them, and which combinations cannot be played."""

from typing import Any

from eights_env._rules.options import Penalties
from eights_env._support import InputError, counted
from eights_env.cards import NUM_CARDS, RANKS, SUITS

UNDEALT, UNDEALT_OF_SHORT_PACK = 8, 4
ACTION_RANKS = ("draw_two_rank", "skip_rank", "reverse_rank")


def cards_of(rules: Any) -> list[int]:
    """Return the card ids of one deck, in order."""
    return [4 * RANKS.index(rank) + suit for rank in rules.ranks for suit in range(rules.suits)]


def penalties_of(rules: Any) -> list[int]:
    """Return, for each of the 52 card ids, how many cards it makes the next player draw; 0 outside the pack."""
    listed, drawn = rules.penalty_cards.by_card(), [0] * NUM_CARDS
    for card in cards_of(rules):
        drawn[card] = listed[card] or 2 * (RANKS[card >> 2] == rules.draw_two_rank)
    return drawn


def canonical_penalties(rules: Any) -> Penalties:
    """Return the canonical spelling of `penalty_cards` for this pack, without what `draw_two_rank` says already."""
    drawn = rules.penalty_cards.by_card()
    for card in cards_of(rules):
        if RANKS[card >> 2] == rules.draw_two_rank and drawn[card] == 2:
            drawn[card] = 0
    shortest = Penalties.from_cards(drawn, rules.suits)
    if rules.draw_two_rank in shortest or rules.penalty_cards.get(rules.draw_two_rank, 2) != 2:
        raise InputError(
            f"penalty_cards gives the rank {rules.draw_two_rank} another penalty than draw_two_rank does: "
            "name single cards of that rank, or set draw_two_rank=none"
        )
    return shortest


def refuse_impossible(rules: Any) -> None:
    """Raise InputError for options that cannot be played together, naming the field and what it may be."""
    _refuse_cards_outside_pack(rules)
    _refuse_two_roles(rules)
    _refuse_large_deal(rules)
    if rules.starter == "bury":
        drawn, taken = penalties_of(rules), (rules.wild_rank, rules.skip_rank, rules.reverse_rank)
        if all(drawn[card] or RANKS[card >> 2] in taken for card in cards_of(rules)):
            raise InputError(
                "starter must be inert or acts here, not bury: every card of the pack is wild or an action card, "
                "so none could start"
            )


def _refuse_cards_outside_pack(rules: Any) -> None:
    ranks, suits = " ".join(rules.ranks), " ".join(SUITS[: rules.suits])
    for name in ("wild_rank", *ACTION_RANKS):
        if (rank := getattr(rules, name)) and rank not in rules.ranks:
            raise InputError(f"{name} must be a rank of the pack, which has {ranks}, not {rank}")
    for named in rules.penalty_cards:
        if named[0] not in rules.ranks or named[1:] not in SUITS[: rules.suits]:
            raise InputError(
                f"penalty_cards must name cards of the pack, which has the ranks {ranks} in the suits {suits}, "
                f"not {named}"
            )


def _refuse_two_roles(rules: Any) -> None:
    role_of = {rules.wild_rank: "wild_rank"}

    def free() -> str:
        return " ".join(rank for rank in rules.ranks if rank not in role_of)

    for name in ACTION_RANKS:
        rank = getattr(rules, name)
        if rank and role_of.setdefault(rank, name) != name:
            allowed = f"one of {free()}, or none" if free() else "none"
            raise InputError(
                f"{role_of[rank]} and {name} must be different ranks, but both are {rank}; {name} can be {allowed}"
            )
    role_of.pop(rules.draw_two_rank, None)  # its cards are penalty cards already
    for named in rules.penalty_cards:
        if named[0] in role_of:
            allowed = f"cards of the ranks {free()}" if free() else "none"
            raise InputError(
                f"penalty_cards must be {allowed}, not {named}: {named[0]} is the {role_of[named[0]]}, "
                "and no card has two roles"
            )


def _refuse_large_deal(rules: Any) -> None:
    deck = len(rules.ranks) * rules.suits
    cards, undealt = rules.decks * deck, UNDEALT if deck == NUM_CARDS else UNDEALT_OF_SHORT_PACK
    most = (cards - undealt) // rules.players
    because = f"to leave {undealt} of the {counted(cards, 'card')} undealt"
    if not most:
        raise InputError(f"players must be at most {cards - undealt}, {because}, not {rules.players}")
    if rules.cards_dealt > most:
        raise InputError(
            f"hand_size must be from 1 to {most} for {rules.players} players and decks={rules.decks}, "
            f"{because}, not {rules.cards_dealt}"
        )
