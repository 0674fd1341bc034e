"""One match in play through a Game, with what the arena counts of each seat."""

from eights_env import Game, Rules
from eights_env._access import cards_held
from eights_env.cards import DRAW, NUM_CARDS


class Match:
    def __init__(self, rules: Rules, seed: int, agents: list[int]) -> None:
        self.game, self.agents = Game(rules, seed), agents
        self.first_dealer, self._plays_may_draw = self.game.dealer, bool(rules.last_card_penalty)
        # Each seat's agent, and which of its instances sits there.
        self.instances = [(agent, agents[:seat].count(agent)) for seat, agent in enumerate(agents)]
        self.actions: list[int] = []
        self.moves, self.needless_draws = [0] * len(agents), [0] * len(agents)
        self.seconds, self.largest_hands = [0.0] * len(agents), [rules.cards_dealt] * len(agents)

    def step(self, action: int) -> None:
        game = self.game
        seat = game.current
        self.moves[seat] += 1
        self.actions.append(action)
        if action == DRAW and game.legal_actions[0] < NUM_CARDS:
            self.needless_draws[seat] += 1
        game.step(action)
        if action == DRAW or self._plays_may_draw:
            self.largest_hands[seat] = max(self.largest_hands[seat], cards_held(game, seat))
