"""The rules once more, slowly and plainly, on lists of card text. It shares no code with the engine.

It has no chance of its own: it is told which cards were dealt and drawn, and checks that they could be.
"""

from fractions import Fraction

SUITS = {"clubs": "C", "diamonds": "D", "hearts": "H", "spades": "S"}


class Reference:
    def __init__(self, rules, first_dealer):
        self.rules, self.seats = rules, range(rules.players)
        self.pack = [rank + suit for rank in rules.ranks for suit in "CDHS"[: rules.suits]]
        self.penalties = {rules.draw_two_rank: 2, **rules.penalty_cards}
        self.dealer = (first_dealer - 1) % rules.players
        self.scores, self.results, self.winners = [0] * rules.players, [], []

    def deal(self, hands, starter):
        rules = self.rules
        self.dealer = (self.dealer + 1) % rules.players
        self.hands, self.stock, self.discards = [list(hand) for hand in hands], self.pack * rules.decks, []
        assert {len(hand) for hand in hands} == {rules.hand_size or (7 if rules.players == 2 else 5)}
        for card in [starter, *(card for hand in hands for card in hand)]:
            self.stock.remove(card)
        assert starter[0] != rules.wild_rank
        if rules.starter == "bury":
            assert starter[0] not in (rules.skip_rank, rules.reverse_rank)
            assert not self.penalty_for(starter)
        self.top, self.suit = starter, starter[1]
        self.current, self.direction, self.naming = self.dealer, 1, False
        self.penalty = self.idle_turns = self.moves = 0
        if rules.starter == "acts":
            self.take_effect(starter)
        else:
            self.end_turn()

    @property
    def hand(self):
        return self.hands[self.current]

    def fits(self, card):
        if card[0] == self.rules.wild_rank:
            return self.rules.finish_on_eight or len(self.hand) > 1
        return card[1] == self.suit or card[0] == self.top[0]

    def penalty_for(self, card):
        return self.penalties.get(card, self.penalties.get(card[0], 0))

    def answers(self, card):
        return (
            self.rules.stacking
            and self.penalty_for(card)
            and (card[0] == self.top[0] or card[1] == self.top[1])
        )

    def can_draw(self):
        return bool(self.stock or (self.rules.empty_stock == "reshuffle" and self.discards))

    def legal(self):
        rules, voluntary = self.rules, self.rules.voluntary_draw
        if self.winners:
            return set()
        if self.naming:
            return set(list(SUITS)[: rules.suits])
        if self.penalty:
            plays = {card for card in self.hand if self.answers(card)}
            legal = plays if voluntary == "never" and plays else plays | {"draw"}
        else:
            plays = {card for card in self.hand if self.fits(card)}
            at_limit = len(self.drawn_fits) == rules.draw_limit
            unlucky = voluntary == "limited" and not any(self.drawn_fits)
            legal = set(plays)
            if self.can_draw() and not at_limit and (not plays or voluntary == "free" or unlucky):
                legal.add("draw")
            elif not plays or voluntary == "free" or (unlucky and at_limit):
                legal.add("pass")
        if rules.last_card_penalty and not self.called and len(self.hand) == 2 and plays:
            legal = legal | {"call"}
        return legal

    def end_turn(self, seats=1):
        self.current = (self.current + seats * self.direction) % self.rules.players
        self.drawn_fits, self.called = [], False

    def take_effect(self, card):
        self.penalty = min(self.penalty + self.penalty_for(card), 104)  # two whole packs
        if card[0] == self.rules.reverse_rank:
            self.direction = -self.direction
            self.end_turn(0 if self.rules.players == 2 else 1)
        else:
            self.end_turn(2 if card[0] == self.rules.skip_rank else 1)

    def take(self, count, offered):
        for _ in range(count):
            if not self.can_draw():
                return
            if not self.stock:
                self.stock, self.discards, self.reshuffled = self.discards, [], True
            card = next(card for card in offered if card in self.stock)
            offered.remove(card)
            self.stock.remove(card)
            self.hand.append(card)

    def step(self, action, drawn):
        """Return how the action ended the hand, if it did."""
        drawn, ending, self.reshuffled = list(drawn), None, False
        self.moves += 1
        if action in self.pack:
            ending = self.play(action, drawn)
        elif action in SUITS:
            self.suit, self.naming = SUITS[action], False
            self.end_turn()
        elif action == "call":
            self.called = True
        elif action == "pass":
            self.idle_turns = 0 if self.drawn_fits else self.idle_turns + 1
            ending = "blocked" if self.idle_turns == self.rules.players else None
            self.end_turn()
        elif self.penalty:
            self.take(self.penalty, drawn)
            self.penalty = self.idle_turns = 0
            self.end_turn()
        else:
            self.take(1, drawn)
            self.drawn_fits.append(self.fits(self.hand[-1]))
        assert not drawn, "more cards were drawn than were due"
        if not ending and self.rules.empty_stock == "end" and not self.stock:
            ending = "blocked"
        if not ending and self.moves == self.rules.max_moves:
            ending = "stalled"
        if ending:
            self.score(ending)
        return ending

    def play(self, card, drawn):
        self.hand.remove(card)
        self.discards.append(self.top)
        self.top, self.suit, self.idle_turns = card, card[1], 0
        if not self.hand:
            return "out"
        if len(self.hand) == 1 and not self.called:
            self.take(self.rules.last_card_penalty, drawn)
        if card[0] == self.rules.wild_rank:
            self.naming = True
        else:
            self.take_effect(card)
        return None

    def points(self, card):
        named = {"T": 10, "J": 10, "Q": 10, "K": 10, "A": 1} | {self.rules.wild_rank: self.rules.eight_points}
        return named.get(card[0]) or int(card[0])

    def score(self, ending):
        rules = self.rules
        points = [sum(map(self.points, hand)) for hand in self.hands]
        won = [self.current] if ending == "out" else [s for s in self.seats if points[s] == min(points)]
        lost = sum(points[seat] for seat in self.seats if seat not in won)
        prize = 1 if rules.scoring == "wins" else lost // len(won)
        gains = points if rules.scoring == "penalty" else [prize * (seat in won) for seat in self.seats]
        self.scores = [score + gain for score, gain in zip(self.scores, gains, strict=True)]
        self.results.append((ending, tuple(won), tuple(points), tuple(gains), self.moves))
        if rules.target is None:
            self.winners = won
        elif max(self.scores) >= rules.target or len(self.results) == rules.max_hands:
            best = min(self.scores) if rules.scoring == "penalty" else max(self.scores)
            self.winners = [seat for seat in self.seats if self.scores[seat] == best]

    def win_rewards(self):
        players, winners = self.rules.players, len(self.winners)
        if winners in (0, players):
            return [0] * players
        return [1 / winners if seat in self.winners else -1 / (players - winners) for seat in self.seats]

    def points_rewards(self):
        gains = self.results[-1][3]
        unit = {"collect": 100, "wins": 1, "penalty": -100}[self.rules.scoring]
        return [float((gain - Fraction(sum(gains) - gain, len(gains) - 1)) / unit) for gain in gains]
