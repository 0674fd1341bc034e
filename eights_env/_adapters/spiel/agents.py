"""OpenSpiel's policies and bots as our agents."""

from typing import Any

import numpy as np
import pyspiel

from eights_env._adapters.spiel.game import NAME, EightsGame, EightsState
from eights_env._agent import check_only_rules, require_turn
from eights_env._game import Game
from eights_env._support import InputError, quoted, seed_or_random
from eights_env._view import View
from eights_env.history import MAX_LENGTH


class _SpielAgent:
    remembers = False

    def __init__(self, game: EightsGame) -> None:
        if not isinstance(game, EightsGame):
            raise InputError(f"the game must be OpenSpiel's {NAME}, not {quoted(str(game))}")
        self._game, self.only_rules = game, game.rules
        self.history = min(game.rules.max_moves + 1, MAX_LENGTH)  # batched environments keep so many events
        self.reset()
        self._warm_up()

    def reset(self, seed: int | None = None) -> None:
        self._rng = np.random.default_rng(seed_or_random(seed))

    def _warm_up(self) -> None:
        """Compile now, so that the arena does not count that as time for a move."""
        played = Game(self.only_rules, seed=0)
        played.step(played.legal_actions[0])
        if not played.done:
            self._state_for(played.view())

    def _state_for(self, view: View) -> EightsState:
        """Its hidden cards are sampled, so a policy that looks at them learns nothing."""
        check_only_rules(self.only_rules, view.rules, type(self).__name__)
        require_turn(view)
        return self._game.state_from(_with_dealt_cards(view), int(self._rng.integers(2**63)))


class PolicyAgent(_SpielAgent):
    """Plays a policy that has `action_probabilities(state)`, such as CFR's average policy."""

    def __init__(self, game: EightsGame, policy: Any) -> None:
        super().__init__(game)
        self._policy = policy

    def action_probabilities(self, view: View) -> dict[int, float]:
        if len(view.legal_actions) == 1:
            return {view.legal_actions[0]: 1.0}
        given = self._policy.action_probabilities(self._state_for(view))
        return {int(action): float(probability) for action, probability in given.items()}

    def act(self, view: View) -> int:
        actions, weights = zip(*self.action_probabilities(view).items(), strict=True)
        return int(self._rng.choice(actions, p=np.divide(weights, sum(weights))))


class BotAgent(_SpielAgent):
    """Plays a bot whose `step(state)` needs no word of earlier moves, such as ISMCTS."""

    def __init__(self, game: EightsGame, bot: Any) -> None:
        # It calls back without Python's lock, and never asks a Python state to resample.
        if isinstance(bot, pyspiel.ISMCTSBot):
            raise InputError(
                "pyspiel.ISMCTSBot crashes on a game that is written in Python: "
                "use open_spiel.python.algorithms.ismcts.ISMCTSBot"
            )
        super().__init__(game)
        self._bot = bot

    def act(self, view: View) -> int:
        if len(view.legal_actions) == 1:
            return view.legal_actions[0]
        return int(self._bot.step(self._state_for(view)))


def _with_dealt_cards(view: View) -> View:
    """A batch's events leave out the cards dealt. They follow from the hand, if every card drawn is shown."""
    if not view.history or view.history[0].kind != "deal" or view.history[0].cards:
        return view
    (deal, *moves), cards = view.history, list(view.hand)
    own = [move for move in moves if move.seat == view.seat]
    if any(move.drew != len(move.cards) for move in own):
        raise InputError(
            "an OpenSpiel state needs the cards that a penalty brought, which a batch does not keep"
        )
    cards += [move.action for move in own if move.kind == "play"]
    for card in (card for move in own for card in move.cards):
        cards.remove(card)
    log = [deal._replace(cards=tuple(sorted(cards))), *moves]
    return View(view.rules, view.seat, view._known, view.observation, view.action_mask, view._legal, log)
