"""The rules as sentences for players, in the terminal and in the table's Help."""

from functools import lru_cache

from eights_env._rules.packs import ACTION_RANKS, penalties_of
from eights_env._rules.rules import Rules
from eights_env._support import counted
from eights_env.cards import RANK_NAMES, RANKS, SUIT_NAMES, SUITS

_BLOCKED = "If everyone in turn passes without drawing, the hand is blocked: the fewest points held win it."
_SCORING = {
    "collect": "A hand's winner scores the points that the losers hold. Joint winners share them.",
    "wins": "Winning a hand scores 1.",
    "penalty": "After each hand, everyone adds the points that they hold to their score.",
}
_VOLUNTARY_DRAW = {
    "never": "If you can play a card, you must.",
    "limited": "You may draw although you could play, but must play once you draw a card that fits.",
    "free": "You may draw although you could play, and pass whenever you can draw no more.",
}
_EMPTY_STOCK = {
    "reshuffle": f"When the stock runs out, the discards are shuffled to make a new one. {_BLOCKED}",
    "pass": f"When the stock runs out, play goes on without it. {_BLOCKED}",
    "end": "When the stock runs out, the hand is blocked: the fewest points held win it.",
}
_STARTER = {
    "inert": "An action card turned up at the deal does nothing.",
    "bury": "No action card is turned up at the deal.",
    "acts": "An action card turned up at the deal counts as the dealer's play.",
}


@lru_cache(maxsize=256)
def rules_in_words(rules: Rules) -> tuple[str, ...]:
    """Return how to play under these rules, a topic to a line. The first line is the gist."""
    penalties = any(penalties_of(rules))
    action_cards = penalties or rules.skip_rank or rules.reverse_rank
    lines = [
        f"Match the suit or the rank, or play {a_wild_card(rules)} and name a suit. "
        "The first to run out of cards wins the hand.",
        _about_drawing(rules),
        _VOLUNTARY_DRAW[rules.voluntary_draw],
        _about_passing(rules),
        rules.decks == 2 and "There are two of each card.",
        f"Each player is dealt {counted(rules.cards_dealt, 'card')}.",
        _about_target(rules),
        _SCORING[rules.scoring],
        _about_points(rules),
        _EMPTY_STOCK[rules.empty_stock],
        _about_draw_two(rules),
        _about_penalties(rules),
        _about_stacking(rules),
        penalties and f"{a_wild_card(rules).capitalize()} is no answer to a penalty.",
        rules.skip_rank and f"Any {RANK_NAMES[rules.skip_rank]} skips the next player.",
        rules.reverse_rank
        and f"Any {RANK_NAMES[rules.reverse_rank]} turns play round; with two players, it gives you another turn.",
        action_cards and _STARTER[rules.starter],
        action_cards and "An action card that ends the hand does nothing more.",
        not rules.finish_on_eight and f"You cannot play {a_wild_card(rules)} as your last card.",
        rules.last_card_penalty
        and f"Call last card before you play down to one, or draw {rules.last_card_penalty}.",
        f"A hand stalls after {counted(rules.max_moves, 'move')}: the fewest points held win it.",
        rules.target and f"After {counted(rules.max_hands, 'hand')}, the scores decide the match.",
        rules.ranks != RANKS and f"The pack has only the ranks {' '.join(rules.ranks).replace('T', '10')}.",
        _about_suits(rules),
    ]
    return tuple(str(line) for line in lines if line)


def goal_in_words(rules: Rules) -> str:
    """Return the goal of a match, such as `Race to 100`."""
    if rules.target is None:
        return "One hand"
    return f"{'Lowest score at' if rules.scoring == 'penalty' else 'Race to'} {rules.target}"


def action_cards_in_words(rules: Rules) -> str:
    """Return the action cards and their roles, such as `Two: draw two · Jack: skip`."""
    roles = {getattr(rules, name): name.removesuffix("_rank").replace("_", " ") for name in ACTION_RANKS}
    roles |= {named: f"draw {cards}" for named, cards in rules.penalty_cards.items()}
    return " · ".join(f"{_name_of(named).capitalize()}: {role}" for named, role in roles.items() if named)


def a_wild_card(rules: Rules) -> str:
    """Return the wild rank with its article, such as `an eight` or `a jack`."""
    return f"{'an' if rules.wild_rank in '8A' else 'a'} {RANK_NAMES[rules.wild_rank]}"


def _about_drawing(rules: Rules) -> str:
    if rules.draw_limit is None:
        passing = "" if rules.empty_stock == "end" else " Pass if there is nothing left to draw."
        return f"If no card fits, draw until one does.{passing}"
    how_many = "one card" if rules.draw_limit == 1 else f"until one does, up to {rules.draw_limit} a turn"
    return f"If no card fits, draw {how_many}. If there is still none that fits, pass."


def _about_passing(rules: Rules) -> str:
    if rules.draw_limit is None or rules.voluntary_draw != "limited":
        return ""
    return f"After drawing {counted(rules.draw_limit, 'card')} without a fit, you may pass although you could play."


def _about_target(rules: Rules) -> str:
    if rules.target is None:
        return "The match is a single hand."
    best = "lowest" if rules.scoring == "penalty" else "highest"
    return f"The match ends when a score reaches {rules.target:,}, and the {best} score wins."


def _about_points(rules: Rules) -> str:
    wild = rules.wild_rank
    others = ["any other picture card 10" if wild in "JQK" else "a picture card 10"] * any(
        rank in rules.ranks and rank != wild for rank in "JQK"
    ) + ["an ace 1"] * ("A" in rules.ranks and wild != "A")
    counts = [f"{a_wild_card(rules).capitalize()} counts {rules.eight_points}", *others]
    return f"{', '.join(counts)} and any other its number."


def _about_suits(rules: Rules) -> str:
    *first, last = SUIT_NAMES[: rules.suits]
    return f"The only suits are {', '.join(first)} and {last}." if rules.suits < len(SUITS) else ""


def _about_draw_two(rules: Rules) -> str:
    if rules.draw_two_rank is None:
        return ""
    rank = RANK_NAMES[rules.draw_two_rank]
    passing = f" Playing another {rank} instead passes the penalty on, two cards larger."
    plain = rules.stacking and not rules.penalty_cards
    return f"Any {rank} makes the next player draw two and miss a turn." + passing * plain


def _about_penalties(rules: Rules) -> str:
    return " ".join(
        f"{'Any' if named in RANK_NAMES else 'The'} {_name_of(named)} makes the next player draw {cards} "
        "and miss a turn."
        for named, cards in rules.penalty_cards.items()
    )


def _about_stacking(rules: Rules) -> str:
    if rules.stacking:
        passing = "A penalty card of the same rank or suit passes a penalty on, larger by its own."
        return passing * bool(rules.penalty_cards)
    return "A penalty cannot be passed on." * any(penalties_of(rules))


def _name_of(named: str) -> str:
    """Return the name of a rank or a card, such as `queen` or `queen of spades`."""
    return " of ".join([RANK_NAMES[named[0]], *(SUIT_NAMES[SUITS.index(suit)] for suit in named[1:])])
