"""Both versions of the trained bots' features, as tensor operations on the raw observation and mask.

This is the one copy of `_policy`'s features, column for column; docs/observation.md says what each means.
"""

import numpy as np

from eights_agents._export.graph import RANK, SUIT, Tensor, constant, stacked, where
from eights_env import Rules, observation
from eights_env._engine.api import END, FREE, FULL_RANK_ROOM, NEVER, PENALTY, RESHUFFLE, WINS, decoding
from eights_env.cards import CALL, DRAW, NAME_SUIT, NUM_ACTIONS, NUM_CARDS, PASS

LAYOUT = observation.layout(2)
_OBSERVATION = Tensor("observation", shape=(1, 1, LAYOUT.size))
_IDS = np.arange(NUM_ACTIONS).reshape(-1, 1, 1)
_RANKS, _SUITS = constant(np.arange(1, 14)[:, None]), constant(np.arange(4))  # ranks as the rules code them
_PLACES = constant(np.arange(8)[:, None])
_PLAIN_EIGHT = LAYOUT.blank(Rules(eight_points=8))
_FACE_POINTS = constant([[decoding.rank_points(_PLAIN_EIGHT, rank)] for rank in range(13)])

ACTIONS = constant(_IDS)
LEGAL = Tensor("mask", shape=(1, 1, NUM_ACTIONS)).take(_IDS)


def read(name: str) -> Tensor:
    """Return a part of the observation, with digits made numbers. Places lie along the axis of ranks."""
    indices, part = np.arange(LAYOUT.size)[LAYOUT.slices[name]], LAYOUT.parts[name]
    if part.digits > 1:
        digits = _OBSERVATION.take(indices.reshape(1, -1, part.digits))
        return (digits * constant(8 ** np.arange(part.digits)[::-1])).sum(SUIT)
    if name == "rank_room":  # which needs that axis for its ranks
        return _OBSERVATION.take(indices.reshape(part.shape).T[None])
    return _OBSERVATION.take(indices.reshape(1, -1, 1 if len(indices) in (1, 8, 13) else 4))


def _place_after(turns: int) -> Tensor:
    place, players = turns - 2 * turns * read("reversed"), read("players")
    return place + players * ((place < 0) - ~(place < players))


def _of_player(name: str, turns: int = 1) -> Tensor:
    """Return a part of the observation for whoever moves so many turns after the observer."""
    return (read(name) * _PLACES.equals(_place_after(turns))).sum(RANK)


def _matching(cards: Tensor) -> Tensor:
    """Return every card that shares a suit or a rank with one of these."""
    return cards.max(RANK) | cards.max(SUIT)


def _root(cards: Tensor) -> Tensor:
    return cards.sum().sqrt() / 3


def _draws(size: Tensor, plain: Tensor, wild: Tensor) -> list[Tensor]:
    fits = plain + wild
    draws = ((size + 1) / (fits + 1)).at_most(size)
    return [fits / size.at_least(1), draws.sqrt() / 3, (1 - fits).at_least(0), wild / fits.at_least(1)]


def _after_replies(mine: Tensor, theirs: Tensor, replies: Tensor, known: Tensor) -> list[Tensor]:
    by_suit, by_rank = mine * ~theirs.max(RANK), mine * ~theirs.max(SUIT)
    last_of_suit, last_of_rank = theirs * theirs.sum(RANK).equals(1), theirs * theirs.sum(SUIT).equals(1)
    answered = _matching(by_suit * by_rank) | last_of_suit * last_of_rank * mine
    answered |= last_of_suit * by_rank.max(RANK) | last_of_rank * by_suit.max(SUIT)
    blocked, blocking, total = (replies * ~_matching(mine)).sum(), (replies * answered).sum(), replies.sum()
    count = total.at_least(1)
    return [blocked / count, blocked > 0, known * blocking / count, known * blocking.equals(total)]


class Features:
    """What the columns share. A set of cards, or the copies of each, is (1, 13, 4), or (59, 13, 4) by action."""

    def __init__(self) -> None:
        self.wild, self.top = _RANKS.equals(read("wild_rank")), read("top_rank") * read("top_suit")
        self.pack, self.mine = read("ranks") * (read("suits") > _SUITS), read("hand")
        self.unseen = self.pack * read("decks") - self.mine - read("discards") - self.top
        self.theirs = self._next_hand()
        in_stock = (self.unseen - read("held").at_least(self.theirs)).at_least(0)
        self.draw = where(read("stock_size") > 0, in_stock, read("discards"))
        self.to_draw = self.draw.sum().at_least(1)
        self.points = where(self.wild, read("eight_points"), _FACE_POINTS)
        self.my_points, self.their_points = (self.mine * self.points).sum(), (self.theirs * self.points).sum()
        listed, twos = read("penalty_cards"), 2 * _RANKS.equals(read("draw_two_rank"))
        self.penalties = where(listed > 0, listed, twos) * self.pack
        self.skips, self.reverses = _RANKS.equals(read("skip_rank")), _RANKS.equals(read("reverse_rank"))

        self.length = (self.mine * ~self.wild).sum(RANK)
        self.their_length = (self.theirs * ~self.wild).reduced("SumInOrder", RANK)  # rounding breaks ties
        self.they_lack = (1 - self.theirs * ~self.wild).at_least(0).prod(RANK)
        self.by_suit = self._suit_columns()

        # A lead is a card that is not wild, or a named suit. `rank` and `suit` are 0 for other actions.
        self.played = LEGAL * _RANKS.equals(constant(_IDS // 4 + 1))
        self.is_wild = (self.played * self.wild).sum()
        self.is_card = self.played.sum() - self.is_wild
        self.is_suit = LEGAL * (ACTIONS > NAME_SUIT - 1) * (ACTIONS < CALL)
        self.leads, self.rank = self.is_card + self.is_suit, self.played * self.is_card
        suits = np.where(_IDS < NUM_CARDS, _IDS % 4, _IDS - NAME_SUIT)
        self.suit = self.leads * _SUITS.equals(constant(suits))

    def columns(self, version: int) -> tuple[Tensor, Tensor]:
        """Return the position's features (1, 1, width), and each action's (59, 1, width): 0 if it is illegal."""
        position = self._ordered_suits() + self._hands_and_piles() + self._turn_and_rules()
        action = self._action()
        if version == 2:
            for of_position, of_action in (self._penalty_columns(), self._control_columns()):
                position, action = position + of_position, action + of_action
        return stacked(position).flipped(), stacked(action).flipped()

    def _next_hand(self) -> Tensor:
        """Do what `beliefs_in` does. Its steps in float64 matter, since the result can be exactly 0.5."""
        place, size, held = _place_after(1), _of_player("hand_sizes"), read("held")
        ranks = (read("rank_room") * _PLACES.flipped().equals(place)).sum(SUIT)
        for_rank = where(ranks < FULL_RANK_ROOM, ranks, size)
        room = where(self.wild, for_rank, for_rank.at_most(_of_player("suit_room")))
        surely_theirs, loose = held * read("holder").equals(place), self.unseen - held
        in_hands = (read("hand_sizes").sum() - self.mine.sum() - held.sum()).at_least(0)
        candidates = held * read("holder").equals(0) + loose * (in_hands.double() / loose.sum().at_least(1))
        trust = 97 / (100 + 100 * _of_player("bluffs")).double()  # constants are float32, and 0.97 is not
        weights = (candidates * (1 - trust + room * (trust / size.at_least(1)))).single().double()
        scale = (size.at_least(1) - surely_theirs.sum()).at_least(0) / (1e-9 + weights.sum())
        return (weights * scale + surely_theirs).single().at_most(self.unseen)

    def _suit_columns(self) -> Tensor:
        """Return (1, 13, 4): the thirteen columns of each suit."""
        plain = ~self.wild
        mine, theirs = self.mine * plain, self.theirs * plain
        partnered, unanswered = mine.sum(SUIT) > mine, (1 - (theirs.sum(SUIT) - theirs)).at_least(0)
        room, previous_room = (
            _of_player("suit_room", turns) / _of_player("hand_sizes", turns).at_least(1) for turns in (1, -1)
        )
        out = [self.length.sqrt() / 2, self.length.equals(0), self.their_length.sqrt() / 2, self.they_lack]
        out += room, (self.unseen * plain).sum(RANK) / 8, (self.draw * plain).sum(RANK) / self.to_draw
        out += (mine * unanswered).sum(RANK) / 5, (mine * partnered).sum(RANK) / 5
        out += (theirs * partnered).sum(RANK) / 3, (theirs * ~partnered).sum(RANK) / 2
        out += (mine * self.points).sum(RANK) / 40, previous_room * (read("players") > 2)
        return stacked(out)

    def _ordered_suits(self) -> list[Tensor]:
        by_length = (1000 * read("suit") + 20 * self.length).double()
        points = (self.mine * ~self.wild * self.points).sum(RANK).double()
        standing = (by_length + self.their_length + points / 200).single()
        rival = standing.flipped()
        places = ((rival > standing) | rival.equals(standing) * (_SUITS.flipped() < _SUITS)).sum(RANK)
        return [(self.by_suit * places.equals(place)).sum(SUIT) for place in range(4)]

    def _hands_and_piles(self) -> list[Tensor]:
        mine, theirs, wild, rank, out = self.mine, self.theirs, self.wild, read("top_rank"), list[Tensor]()
        for size in (mine.sum(), _of_player("hand_sizes")):
            out += size / 20, 2 / (1 + size), size.equals(1), size.equals(2)
        out += [(read("players") > 2) * 2 / (1 + _of_player("hand_sizes", turns)) for turns in (-1, 2)]
        out += [((_PLACES > 0) * (read("players") > _PLACES) * 2 / (1 + read("hand_sizes"))).max()]
        wilds, lead = (mine * wild).sum(), (self.their_points - self.my_points) / 100
        out += wilds / 2, wilds > 0, (theirs * wild).sum(), (self.unseen * wild).sum() / 3
        out += self.my_points / 200, self.their_points / 200, lead.tanh(), (6 * lead).tanh()
        out += [(cards * (self.penalties > 0)).sum() / 2 for cards in (mine, theirs)]
        out += [(mine * (self.skips | self.reverses)).sum() / 2]

        stock, under, chances = read("stock_size"), read("discards").sum(), self.draw / self.to_draw
        out += stock / 30, 2 / (2 + stock), stock.equals(0), under / 30, 2 / (2 + under)
        out += 3 * (chances * wild).sum(), (chances * rank).sum(), (read("discards") * wild).sum() / 2
        out += (chances * self.points).sum() / 20, (rank * wild).sum(), (rank * self.points).sum() / 30
        stuck = (mine * (read("suit") | rank) * ~wild).sum().equals(0)
        return [*out, stuck, (mine * rank).sum() / 2, (theirs * rank).sum()]

    def _turn_and_rules(self) -> list[Tensor]:
        out = [read("drawn") > 0, read("fitted"), read("naming"), read("penalty") / 4, read("passes") > 0]
        out += read("reshuffles") > 0, read("reshuffles") / 7, _of_player("bluffs") / 4
        left = read("moves_left")
        near, odd = (left / -12).exp(), left - 2 * (left / 2).floor()
        out += (left / -3).exp(), near, near * odd, (left / -40).exp(), (1 - left / 250).at_least(0)

        players, limit, empty = read("players"), read("draw_limit"), read("empty_stock")
        out += players.equals(2), players.equals(3), players.equals(4), players / 6, read("decks").equals(2)
        out += (limit > 0) / limit.at_least(1), *(read("voluntary_draw").equals(how) for how in (NEVER, FREE))
        out += ~(empty.equals(RESHUFFLE) | empty.equals(END)), empty.equals(END), self.penalties.max() > 0
        out += (self.skips | self.reverses).max(), ~read("finish_on_eight")

        target, scores, scoring = read("target"), read("scores"), read("scoring")
        mine, theirs = ((target - (scores * who).max()).at_least(1) for who in (_PLACES < 1, _PLACES > 0))
        race = [scoring.equals(PENALTY), ((theirs - mine) / 100).tanh(), 30 / (30 + mine), 30 / (30 + theirs)]
        race += (
            (self.my_points / theirs).at_most(1.5),
            (self.their_points * (players - 1) / mine).at_most(1.5),
        )
        by_points = (target > 0) * ~scoring.equals(WINS)
        return [*out, by_points, *(by_points * each for each in race), *[0 * players] * 7]

    def _action(self) -> list[Tensor]:
        rank, suit, is_card = self.rank, self.suit, self.is_card
        out = [is_card, self.is_wild, self.is_suit, *(LEGAL * ACTIONS.equals(each) for each in (DRAW, PASS))]
        out += (self.played * self.points).sum() / where(self.is_wild, 50, 8), (self.by_suit * suit).sum(SUIT)
        out += (self.length.equals(is_card) * suit).sum(), (~read("suit") * suit).sum()
        mine, theirs = ((cards * rank).sum(RANK).at_most(1) * ~suit for cards in (self.mine, self.theirs))
        no_turn = self.leads * (1 - theirs).prod()
        blocks = (self.they_lack * suit).sum() * no_turn
        out += no_turn, (theirs * self.length.equals(0)).sum()
        out += (theirs * theirs * self.their_length).max().sqrt() / 2, (mine * (0.5 + self.they_lack)).max()
        out += blocks, ((self.mine * rank).sum() - is_card) / 2, (self.unseen * rank).sum() / 3
        no_wild = (1 - (self.theirs * self.wild).sum()).at_least(0)
        out += (self.draw * rank).sum() / self.to_draw, blocks * no_wild
        skips = self.skips + self.reverses * where(read("players") > 2, -1, 1)
        return [*out, (self.penalties * rank * suit).sum() > 0, (skips * rank).sum()]

    def _threat(self, cards: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the sum of the cards' penalties, the largest, and the chance of no penalty card among them."""
        chances = cards.at_most(1) * (self.penalties > 0)
        return (cards * self.penalties).sum(), (chances * self.penalties).max(), (1 - chances).prod()

    def _penalty_columns(self) -> tuple[list[Tensor], list[Tensor]]:
        size, suits, attacks, owed = self.pack.sum(), read("suits"), self.penalties > 0, read("penalty")
        out = [size / NUM_CARDS, suits / 4, 4 * suits / size, read("stock_size") / (size * read("decks"))]
        out += 4 * attacks.sum() / size, attacks.max() * read("stacking"), (owed / 8).tanh()
        mine, theirs, unseen = map(self._threat, (self.mine, self.theirs, self.unseen))
        out += (
            mine[0] / 8,
            mine[1] / 5,
            theirs[0] / 8,
            theirs[1] / 5,
            ~theirs[2],
            unseen[0] / 16,
            unseen[1] / 5,
        )
        out += [(cards * self.penalties).sum() / 5 for cards in (self.top, self.mine * _matching(self.top))]

        card = self.rank * self.suit
        own = (self.penalties * card).sum()
        follows, pending = (
            (self.rank | self.suit) * (read("stacking") | own.equals(0)),
            own + (own > 0) * owed,
        )
        mine, theirs = self._threat(self.mine * follows * ~card), self._threat(self.theirs * follows)
        attack = [own / 5, (pending / 8).tanh(), (pending * theirs[2] / 8).tanh()]
        attack += ~theirs[2], theirs[0] / 5, theirs[1] / 5, mine[0] / 5, ~mine[2]
        return out, [attacks.max() * stacked(attack)]  # the factor only saves the module time

    def _control_columns(self) -> tuple[list[Tensor], list[Tensor]]:
        plain, size, left = ~self.wild, _of_player("hand_sizes"), read("moves_left")
        mine, theirs = (self.mine > 0) * plain, (self.theirs > 0.5) * plain
        known, blocks = (
            (self.theirs * (self.theirs > 0.5)).sum() / size.at_least(1),
            mine * ~_matching(theirs),
        )
        out = [known, known * _root(blocks), known * blocks.max(), _root(theirs * ~_matching(mine))]
        for axis in (RANK, SUIT):
            out += known * _root(mine * ~theirs.max(axis)), _root(theirs * ~mine.max(axis))
        pile, wilds = self.draw.sum(), (self.draw * self.wild).sum()
        out += _draws(pile, (self.draw * (read("suit") | read("top_rank")) * plain).sum(), wilds)
        lead, age = (self.their_points - self.my_points) / (5 + 2 * left), (read("max_moves") - left) / 150
        out += ((self.mine.sum() - size) / 10).tanh(), lead.tanh(), _of_player("bluffs") < 1, age.at_most(1)

        mine, fitting = (self.mine > self.rank * self.suit) * plain, (self.rank | self.suit) * plain
        reshuffles, empty = read("empty_stock").equals(RESHUFFLE), read("stock_size") < 1
        covered, first = self.top * reshuffles * self.is_card, (self.draw > 0.5) * plain
        later = ((read("discards") > 0) * reshuffles | covered) * (empty | ~(first * fitting).max())
        drawn, source = (first | later) * fitting, self.draw + covered * empty
        replies = _draws(source.sum(), (source * fitting).sum(), (source * self.wild).sum())
        replies += _root(theirs * fitting), known * ~(theirs * fitting | drawn).max()
        replies += _after_replies(mine, theirs, theirs * fitting, known)
        replies += _after_replies(mine, theirs | first * ~fitting, drawn, known)
        blocks = mine * ~_matching(theirs | covered * plain)
        replies += known * _root(blocks * fitting), _root(theirs * ~_matching(mine))
        return out, [stacked(replies) * self.leads]
