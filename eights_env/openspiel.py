"""The game for OpenSpiel. Importing this registers it as `eights_env`; docs/frameworks.md describes it."""

from typing import Any, NamedTuple

import numpy as np

try:
    import pyspiel
except ModuleNotFoundError as error:
    error.add_note('eights_env.openspiel needs the openspiel extra: pip install ".[openspiel]"')
    raise

from eights_env._adapters.spiel.game import HISTORY, NAME, EightsGame, EightsState, game_type, parameters_for
from eights_env._agent import check_only_rules, require_turn
from eights_env._game import Game
from eights_env._rules import Rules, as_rules
from eights_env._support import InputError, quoted, seed_or_random
from eights_env._view import View
from eights_env.history import checked_length

__all__ = ["BotAgent", "PolicyAgent", "load_game"]

pyspiel.register_game(game_type(), EightsGame)
for _preset in ("tiny", "small"):  # OpenSpiel's solver examples take only a bare name
    pyspiel.register_game(game_type(f"{NAME}_{_preset}", _preset), EightsGame)


def load_game(rules: Rules | str | None = None, *, history: int = HISTORY, **fields: Any) -> Any:
    """Return the OpenSpiel game for a `Rules` or a preset's name, with `fields` changed."""
    parameters = parameters_for(as_rules(rules, **fields)) | {"history": checked_length(history)}
    return pyspiel.load_game(NAME, parameters)


class _SpielAgent:
    remembers = False

    def __init__(self, game: EightsGame) -> None:
        if not isinstance(game, EightsGame):
            raise InputError(f"the game must be OpenSpiel's {NAME}, not {quoted(str(game))}")
        self._game, self.only_rules = game, game.rules
        self.reset()
        played = Game(game.rules, seed=0)  # compile now, or the arena would count that as time for a move
        played.step(played.legal_actions[0])
        if not played.done:
            self._state_for(played.view())

    def reset(self, seed: int | None = None) -> None:
        self._rng = np.random.default_rng(seed_or_random(seed))

    def _state_for(self, view: View) -> EightsState:
        """Return a state for the view. Its hidden cards are sampled, so looking at them reveals nothing."""
        check_only_rules(self.only_rules, view.rules, type(self).__name__)
        require_turn(view)
        return self._game.state_from(view, int(self._rng.integers(2**63)))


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
    """Plays a bot whose `step(state)` needs no word of earlier moves, such as ISMCTS.

    An agent changes seats from match to match. So for bots that are made for one player id, give a function
    that makes one from the id.
    """

    def __init__(self, game: EightsGame, bot: Any) -> None:
        self._bots: list[Any] = []  # by player id
        super().__init__(game)
        players = range(game.rules.players)
        if callable(bot) and not hasattr(bot, "step"):
            self._bots = [_checked(bot(player), player) for player in players]
        else:
            self._bots = [_checked(bot, None)] * len(players)

    def reset(self, seed: int | None = None) -> None:
        """Seed the sampling of hidden cards, and the generators of OpenSpiel's Python bots."""
        super().reset(seed)
        for bot in self._bots:
            _seed_bot(bot, np.random.RandomState(self._rng.integers(2**32)))

    def act(self, view: View) -> int:
        if len(view.legal_actions) == 1:
            return view.legal_actions[0]
        state = self._state_for(view)
        return int(self._bots[state.current_player()].step(state))


def _checked(bot: Any, player: int | None) -> Any:
    """Return the bot if it can play as `player`, or as every player for None. Otherwise raise InputError."""
    # These call back into the game without holding Python's lock.
    for compiled, module in ((pyspiel.ISMCTSBot, "ismcts"), (pyspiel.MCTSBot, "mcts")):
        if isinstance(bot, compiled):
            raise InputError(
                f"pyspiel.{compiled.__name__} crashes on a game that is written in Python: "
                f"use open_spiel.python.algorithms.{module}.{compiled.__name__}"
            )
    if not hasattr(bot, "step"):
        raise InputError(f"an OpenSpiel bot must have step(state), and {quoted(bot)} has none")
    # The other C++ bots are all made for one player id, and do not tell which.
    if player is None and (type(bot) is pyspiel.Bot or hasattr(bot, "player_id")):
        raise InputError(
            "this bot is made for one player id, but an agent plays every seat: give a function that makes "
            "one from the id, as in BotAgent(game, lambda player: pyspiel.make_uniform_random_bot(player, 0))"
        )
    if callable(own_id := getattr(bot, "player_id", None)) and own_id() != player:
        raise InputError(f"the function was asked for player {player}'s bot, and made player {own_id()}'s")
    return bot


class _Resampler(NamedTuple):
    """Samples hidden cards for ISMCTS, whose own resampler is seeded from the clock."""

    rng: np.random.RandomState

    def __call__(self, state: EightsState, player: int) -> EightsState:
        return state.resample_from_infostate(player, self.rng.random_sample)


def _seed_bot(bot: Any, rng: np.random.RandomState) -> None:
    """Give one of OpenSpiel's Python bots this generator. They have no method for that."""
    for owner in (bot, getattr(bot, "_evaluator", None), getattr(bot, "evaluator", None)):
        for name in ("_random_state", "_rng"):
            old = getattr(owner, name, None)
            if old is np.random or isinstance(old, np.random.RandomState):
                setattr(owner, name, rng)
    if hasattr(bot, "set_resampler") and isinstance(getattr(bot, "_resampler_cb", None), _Resampler | None):
        bot.set_resampler(_Resampler(rng))
