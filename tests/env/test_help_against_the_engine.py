"""Each sentence of Help, read as a claim about play, holds in every preset."""

import random
import re
from typing import NamedTuple

import pytest

from eights_env import Game, Rules, View
from eights_env._rules import presets_for, rules_in_words
from eights_env.cards import DRAW, NAME_SUIT, PASS, RANK_NAMES, SUIT_NAMES, action_text


class Step(NamedTuple):
    view: View
    action: int
    after: Game  # if the hand has ended, as it was left
    ended: bool

    @property
    def fits(self):
        return [action for action in self.view.legal_actions if action < DRAW]

    @property
    def drawn(self):
        """The cards drawn so far this turn."""
        cards = []
        for event in reversed(self.view.history):
            if (event.kind, event.seat) != ("draw", self.view.seat):
                break
            cards += event.cards
        return cards

    @property
    def plain(self):
        return not self.view.penalty and NAME_SUIT not in self.view.legal_actions

    def plays(self, name):
        return self.action < DRAW and not self.ended and name in names(self.action)

    def moves_on(self, seats):
        players = self.view.rules.players
        return self.after.current == (self.view.seat + seats * self.view.direction) % players


def names(card):
    rank = RANK_NAMES[action_text(card)[0]]
    return rank, f"{rank} of {SUIT_NAMES[card % 4]}"


def steps_under(rules):
    rng, steps = random.Random(0), []
    for seed in range(100):
        game = Game(rules, seed)
        while not game.results:
            view = game.view()
            game.step(action := rng.choice([*view.legal_actions, *view.legal_actions[:1] * 5]))
            steps.append(Step(view, action, game.last_hand() or game.copy(), bool(game.results)))
        if len(steps) > 900:
            break
    return steps


def stock_left(step):
    view = step.view
    pack = len(view.rules.ranks) * view.rules.suits * view.rules.decks
    return view.stock_size or (view.rules.empty_stock == "reshuffle" and sum(view.hand_sizes) < pack - 1)


def stuck_move(step, most):
    wanted = DRAW if stock_left(step) and len(step.drawn) < most else PASS
    return not step.plain or step.fits or step.view.legal_actions == (wanted,)


def matches(step, wild):
    view = step.view
    fitting = {c for c in view.hand if c % 4 == view.suit or c // 4 == view.top // 4 or wild in names(c)}
    naming = not step.plays(wild) or NAME_SUIT in step.after.legal_actions
    return naming and (not step.plain or set(step.fits) == fitting)


def may_draw(step):
    limit, drew_a_fit = step.view.rules.draw_limit or 999, set(step.drawn) & set(step.fits)
    if not step.plain:
        return True
    if drew_a_fit:
        return step.view.legal_actions == tuple(step.fits)
    return (DRAW in step.view.legal_actions) == bool(stock_left(step) and len(step.drawn) < limit)


def penalises(step, name, cards):
    pays = not (step.view.penalty and step.action == DRAW) or step.ended or step.moves_on(1)
    return pays and (not step.plays(name) or step.after.view().penalty == step.view.penalty + cards)


def answers(step, by_suit):
    view, rules = step.view, step.view.rules
    attacking = [
        c
        for c in view.hand
        if {action_text(c), action_text(c)[0]} & {rules.draw_two_rank, *rules.penalty_cards}
    ]
    wanted = {c for c in attacking if c // 4 == view.top // 4 or (by_suit and c % 4 == view.top % 4)}
    return not view.penalty or set(step.fits) == wanted


def reverses(step):
    if step.view.rules.players == 2:
        return step.moves_on(0)
    return step.moves_on(-1) and step.after.view().direction == -step.view.direction


def points(step, wild, value):
    worth = {"jack": 10, "queen": 10, "king": 10, "ace": 1, wild: int(value)}
    held = [sum(worth.get(names(card)[0], card // 4 + 2) for card in hand) for hand in step.after.hands]
    return not step.ended or list(step.after.results[0].points) == held


def result(step, ending):
    """Whether the hand ended so, and was won by the fewest points."""
    last = step.after.results[0]
    fewest = tuple(seat for seat, held in enumerate(last.points) if held == min(last.points))
    return last.ending == ending and last.winners == fewest


def blocked(step):
    players = step.view.rules.players
    turns = step.after.history[-players - 1 :]
    passes = all(event.kind == "pass" for event in turns[1:]) and turns[0].kind != "draw"
    return not passes or (step.ended and result(step, "blocked"))


def collects(step):
    if not step.ended:
        return True
    last = step.after.results[0]
    share = sum(held for seat, held in enumerate(last.points) if seat not in last.winners) // len(
        last.winners
    )
    return all(gain == share * (seat in last.winners) for seat, gain in enumerate(last.gains))


def fresh(step):
    return len(step.view.history) == 1


def out(step):
    return step.action < DRAW and len(step.view.hand) == 1


CLAIMS = {
    r"Match the suit or the rank, or play an? (\w+) and name a suit": matches,
    r"The first to run out of cards wins the hand": lambda s: (
        not out(s) or s.after.results[0].winners == (s.view.seat,)
    ),
    r"If no card fits, draw until one does|Pass if there is nothing left to draw": lambda s: stuck_move(
        s, 999
    ),
    r"If no card fits, draw one card|If there is still none that fits, pass": lambda s: stuck_move(s, 1),
    r"If you can play a card, you must": lambda s: not s.fits or s.view.legal_actions == tuple(s.fits),
    r"You may draw although you could play, but must play once you draw a card that fits": may_draw,
    r"After drawing 1 card without a fit, you may pass although you could play": lambda s: (
        not s.plain or not s.drawn or s.drawn[0] in s.fits or PASS in s.view.legal_actions
    ),
    r"There are two of each card": lambda s: (
        not fresh(s) or s.view.stock_size + sum(s.view.hand_sizes) == 103
    ),
    r"Each player is dealt (\d+) cards": lambda s, cards: (
        not fresh(s) or set(s.view.hand_sizes) == {int(cards)}
    ),
    r"The match is a single hand": lambda s: bool(s.after.winners) == s.ended,
    r"The match ends when a score reaches (\d+), and the highest score wins": lambda s, target: (
        s.after.winners
        == tuple(
            seat for seat, score in enumerate(s.after.scores) if score == max(s.after.scores) >= int(target)
        )
    ),
    r"A hand's winner scores the points that the losers hold|Joint winners share them": collects,
    r"An? (\w+) counts (\d+)(?:, (?:a|any other) picture card 10, an ace 1)? and any other its number": points,
    r"When the stock runs out, the discards are shuffled to make a new one": lambda s: (
        s.action != DRAW or s.view.stock_size or not stock_left(s) or s.after.history[-1].reshuffled
    ),
    r"When the stock runs out, play goes on without it": lambda s: (
        s.view.stock_size or DRAW not in s.view.legal_actions
    ),
    r"When the stock runs out, the hand is blocked: the fewest points held win it": lambda s: (
        s.after.view(0).stock_size or (s.ended and result(s, "blocked"))
    ),
    r"If everyone in turn passes without drawing, the hand is blocked: the fewest points held win it": blocked,
    r"Any (\w+) makes the next player draw two and miss a turn": lambda s, name: penalises(s, name, 2),
    r"The (.+) makes the next player draw (\d+) and miss a turn": lambda s, name, cards: penalises(
        s, name, int(cards)
    ),
    r"Playing another \w+ instead passes the penalty on, two cards larger": lambda s: answers(
        s, by_suit=False
    ),
    r"A penalty card of the same rank or suit passes a penalty on, larger by its own": lambda s: answers(
        s, by_suit=True
    ),
    r"An? (\w+) is no answer to a penalty": lambda s, wild: (
        not s.view.penalty or all(wild not in names(card) for card in s.fits)
    ),
    r"Any (\w+) skips the next player": lambda s, name: not s.plays(name) or s.moves_on(2),
    r"Any (\w+) turns play round; with two players, it gives you another turn": lambda s, name: (
        not s.plays(name) or reverses(s)
    ),
    r"An action card turned up at the deal does nothing": lambda s: (
        not fresh(s)
        or (
            (s.view.penalty, s.view.direction, s.view.seat)
            == (0, 1, (s.view.dealer + 1) % s.view.rules.players)
        )
    ),
    r"An action card that ends the hand does nothing more": lambda s: (
        not out(s) or sum(map(len, s.after.hands)) == sum(s.view.hand_sizes) - 1
    ),
    r"A hand stalls after 1,000 moves: the fewest points held win it": lambda s: (
        s.view.rules.max_moves == 1000
    ),
    r"After 1,000 hands, the scores decide the match": lambda s: s.view.rules.max_hands == 1000,
    r"The pack has only the ranks (.+)": lambda s, ranks: all(
        action_text(card)[0].replace("T", "10") in ranks.split() for card in s.view.hand
    ),
    r"The only suits are (.+)": lambda s, suits: all(SUIT_NAMES[card % 4] in suits for card in s.view.hand),
}
SETTINGS = [(name, players) for players in (2, 3) for name in presets_for(players)] + [("eight-card", 6)]


@pytest.mark.parametrize(("preset", "players"), SETTINGS)
def test_every_sentence_holds(preset, players):
    rules = Rules.preset(preset, players=players)
    steps = steps_under(rules)
    for sentence in " ".join(rules_in_words(rules)).removesuffix(".").split(". "):
        found = [
            (claim, said) for pattern, claim in CLAIMS.items() if (said := re.fullmatch(pattern, sentence))
        ]
        assert len(found) == 1, f"nothing checks {sentence!r}"
        ((claim, said),) = found
        for step in steps:
            assert claim(step, *said.groups()), (sentence, step.view.to_text(), step.action)
