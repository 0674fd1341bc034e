"""What players are told of the options whose wording depends on others. Each function takes a `Rules`."""

from typing import Any

from eights_env._pack import penalties_of
from eights_env.cards import RANK_NAMES, SUIT_NAMES, SUITS


def a_wild_card(rules: Any) -> str:
    """`an eight`, `a jack`."""
    return f"{'an' if rules.wild_rank in '8A' else 'a'} {RANK_NAMES[rules.wild_rank]}"


def about_target(rules: Any) -> str:
    if rules.target is None:
        return "The match is a single hand."
    best = "lowest" if rules.scoring == "penalty" else "highest"
    return f"The match ends when a score reaches {rules.target:,}, and the {best} score wins."


def about_points(rules: Any) -> str:
    wild = rules.wild_rank
    others = ["any other picture card 10" if wild in "JQK" else "a picture card 10"] * any(
        rank in rules.ranks and rank != wild for rank in "JQK"
    ) + ["an ace 1"] * ("A" in rules.ranks and wild != "A")
    counts = [f"{a_wild_card(rules).capitalize()} counts {rules.eight_points}", *others]
    return f"{', '.join(counts)} and any other its number."


def about_suits(rules: Any) -> str:
    *first, last = SUIT_NAMES[: rules.suits]
    return f"The only suits are {', '.join(first)} and {last}." if rules.suits < len(SUITS) else ""


def about_draw_two(rules: Any) -> str:
    if rules.draw_two_rank is None:
        return ""
    passing = " Playing another {rank} instead passes the penalty on, two cards larger."
    plain = rules.stacking and not rules.penalty_cards
    return "Any {rank} makes the next player draw two and miss a turn." + passing * plain


def about_penalties(rules: Any) -> str:
    return " ".join(
        f"{'Any' if named in RANK_NAMES else 'The'} {name_of(named)} makes the next player draw {cards} "
        "and miss a turn."
        for named, cards in rules.penalty_cards.items()
    )


def about_stacking(rules: Any) -> str:
    if rules.stacking:
        passing = "A penalty card of the same rank or suit passes a penalty on, larger by its own."
        return passing * bool(rules.penalty_cards)
    return "A penalty cannot be passed on." * any(penalties_of(rules))


def name_of(named: str) -> str:
    """Of a rank or a card: `queen`, `queen of spades`."""
    return " of ".join([RANK_NAMES[named[0]], *(SUIT_NAMES[SUITS.index(suit)] for suit in named[1:])])
