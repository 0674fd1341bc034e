"""What the engine's tests share: random rules, random play, and positions in card text."""

import contextlib
import pickle
import random

from hypothesis import strategies as st

from eights_env import Game, InputError, Rules
from eights_env._engine.cardsets import cards_in
from eights_env.cards import NUM_CARDS, RANKS, SUITS, cards_text, parse_action, parse_cards

SEEDS = st.integers(0, 2**64 - 1)


def random_pack(chance):
    """The options of observation version 2, and three action ranks that suit them."""
    pick = chance.choice
    ranks = chance.sample(RANKS, pick([3, 4, 5, 8, 13, 13]))
    wild, draw_two, skip, reverse = [ranks[0], *(pick([None, rank]) for rank in [*ranks, None][1:4])]
    suits, free = pick([2, 3, 4, 4]), [rank for rank in ranks if rank not in (wild, skip, reverse)]
    names = [rank + suit for rank in free for suit in ["", *SUITS[:suits]] if rank + suit != draw_two]
    named = chance.sample(names, min(pick([0, 1, 3, 12]), len(names)))
    return {
        **{"ranks": "".join(ranks), "suits": suits, "wild_rank": wild, "stacking": pick([True, True, False])},
        **{"draw_two_rank": draw_two, "skip_rank": skip, "reverse_rank": reverse},
        "penalty_cards": {name: pick([1, 2, 5, 10]) for name in named},
    }


def random_rules(chance, version=None, **fixed):
    """Any options up to an observation version, leaning to small stocks and short matches, where the rare cases are."""
    is_later = (version or chance.choice([1, 2])) == 2
    for _ in range(100):
        with contextlib.suppress(InputError):  # some combinations are impossible
            return _random_rules(chance, (random_pack(chance) if is_later else {}) | fixed)
    raise AssertionError(f"no rules have {fixed}")


def _random_rules(chance, fixed):
    pick = chance.choice
    players, decks = fixed.get("players", pick([2, 2, 3, 4, 5, 6, 7, 8])), pick([1, 2])
    deck = len(fixed.get("ranks", RANKS)) * fixed.get("suits", 4)
    most = max((decks * deck - (8 if deck == NUM_CARDS else 4)) // players, 1)
    draw_two, skip, reverse = (pick([None, rank, rank]) for rank in chance.sample("2345679TJQKA", 3))
    fields = {
        "players": players,
        "decks": decks,
        "hand_size": pick([None, 1, 2, 3, most, most, chance.randint(1, most)]),
        "target": pick([None, 1, 3, 100, 300, 100_000]),
        "scoring": pick(["collect", "wins", "penalty"]),
        "eight_points": pick([1, 20, 50, 100]),
        "draw_limit": pick([None, None, 1, 2, 5, 104]),
        "voluntary_draw": pick(["never", "limited", "free"]),
        "empty_stock": pick(["reshuffle", "reshuffle", "pass", "end"]),
        "draw_two_rank": draw_two,
        "skip_rank": skip,
        "reverse_rank": reverse,
        "starter": pick(["inert", "bury", "acts"]),
        "finish_on_eight": pick([True, False]),
        "last_card_penalty": pick([0, 0, 1, 2, 10]),
        "max_moves": pick([1, 10, 100, 200, 200, 300]),
        "max_hands": pick([1, 2, 4]),
    }
    return Rules(**fields | fixed)


def any_rules(**fixed):
    return SEEDS.map(lambda seed: random_rules(random.Random(seed), **fixed))


def choose(game, chance):
    """A legal action; often a card, since uniform play seldom goes out."""
    cards = [action for action in game.legal_actions if action < NUM_CARDS]
    return chance.choice(cards if cards and chance.random() < 0.5 else game.legal_actions)


def playing(rules, seed, every=1):
    """Yield one game at the start, after every so many random moves, and at its end."""
    game, chance = Game(rules, seed), random.Random(seed)
    yield game
    while not game.done:
        game.step(choose(game, chance))
        if game.done or every == 1 or chance.randrange(every) == 0:
            yield game


def position(text, **fields):
    """A game from text, with the rules as keywords."""
    rules = " ".join(f"{name}={value}" for name, value in fields.items())
    return Game.from_text(f"{text}; rules: {rules}", seed=0)


def play(game, moves):
    """Take moves such as `9H, draw 4C, pass`: any cards after an action are those that it must draw."""
    for move in moves.split(","):
        action, _, cards = move.strip().partition(" ")
        draws = parse_cards(cards)
        assert game._stack_step(parse_action(action), draws).cards == tuple(sorted(draws))
    return game


def legal(game):
    return cards_text(game.legal_actions)


def pack(rules):
    """Every card, sorted, with copies repeated."""
    deck = parse_cards(" ".join(rank + suit for rank in rules.ranks for suit in SUITS[: rules.suits]))
    return sorted(deck * rules.decks)


def hands(game):
    return [game.view(seat).hand for seat in range(game.rules.players)]


def stock(game):
    return cards_in(game._state["stock"][0], game._state["stock2"][0])


def lent(original):
    """A copy as Ray makes one: its arrays are read-only views of another's memory."""
    buffers = []
    data = pickle.dumps(original, 5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=map(bytes, buffers))
