"""Gymnasium: one seat in one match."""

import warnings
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from eights_env._adapters import common
from eights_env._adapters.seating import Opponents, Seating
from eights_env._engine.state import REWARDS
from eights_env._game import Game
from eights_env._illegal import refusal
from eights_env._rules import Rules
from eights_env._support import one_of, quoted, seed_or_random
from eights_env.cards import PASS, parse_action

Observation = NDArray[np.int8]

_ONLY_ROW = np.zeros(1, np.int64)


def warn_of_options(options: dict[str, Any] | None) -> None:
    if options:
        warnings.warn(f"reset has no use for the options {quoted(list(options))}", stacklevel=3)


class CrazyEightsEnv(gymnasium.Env[Observation, Any]):
    """One match an episode; the opponents move inside `reset` and `step`. See docs/environments.md."""

    metadata = common.metadata()

    def __init__(
        self,
        rules: Rules | str | None = None,
        opponents: Opponents = "easy",
        reward: str = "win",
        illegal: str = "forfeit",
        render_mode: str | None = None,
        *,
        reveal: bool = False,
        **fields: Any,
    ) -> None:
        self.rules = common.checked_rules(rules, fields, "opponents")
        self.render_mode, self._reveal = common.checked_rendering(render_mode, reveal)
        self.observation_space, self.action_space = (
            common.observation_space(self.rules),
            common.action_space(),
        )
        self._reward, self._forfeits = one_of("reward", reward, REWARDS), common.forfeits(illegal)
        self._seating = Seating(opponents, self.rules.players, 1, one_per_seat=True)
        self._game: Game | None = None
        self._awaits_action = False
        self._owed = 0.0  # earned, and not yet returned by a step

    @property
    def game(self) -> Game:
        """The match, with every card. Step the environment, not this."""
        if self._game is None:
            raise common.reset_needed()
        return self._game

    @property
    def seat(self) -> int:
        """The learner's, in this match."""
        return int(self._seating.learner[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        warn_of_options(options)
        super().reset(seed=None if seed is None else seed_or_random(seed))
        given = None if seed is None else np.array([seed], np.uint64)
        seeds = self._seating.next_matches(_ONLY_ROW, self.np_random, given)
        self._game, self._owed, self._awaits_action = Game(self.rules, seeds[0]), 0.0, False
        self._seating.reset_agents(self._seating.sitting[0].tolist(), int(seeds[0]))
        self._let_opponents_move()
        self._awaits_action = True
        return self._observe()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._awaits_action:
            raise common.reset_needed()
        game, forfeited = self.game, False
        if not game.done:
            forfeited = common.step_or_forfeit(game, action, self._forfeits)
            self._awaits_action = False  # and stays so if an opponent raises
            self._owed += game.rewards(self._reward)[self.seat]
            self._let_opponents_move()
        elif not (common.is_action(action) and (self._forfeits or parse_action(action) == PASS)):
            # The match ended before the learner's first turn, and this step only delivers the outcome.
            raise refusal(action, self.seat, 1 << PASS)
        self._awaits_action = not game.done
        reward, self._owed = self._owed, 0.0
        seen, info = self._observe()
        if game.done:
            info |= {"is_success": self.seat in game.winners, "forfeit": forfeited}
        return seen, reward, game.done, False, info

    def action_masks(self) -> NDArray[np.bool_]:
        """(59,) the legal actions. Once the match is over, `pass` alone: a mask is never empty."""
        if self._game is None:
            raise common.reset_needed()
        return self._mask.astype(np.bool_)

    def render(self) -> Any:
        return common.render(self.render_mode, self.game, self.seat, self._reveal)

    def _let_opponents_move(self) -> None:
        game, seat = self.game, self.seat
        while game.current != seat and not game.done:
            game.step(self._seating.move(game))
            self._owed += game.rewards(self._reward)[seat]

    def _observe(self) -> tuple[Observation, dict[str, Any]]:
        view = self.game.view(self.seat)
        self._mask = view.action_mask
        self._mask[PASS] |= self.game.done
        if self.render_mode == "human":
            self.render()
        return view.observation, {"action_mask": self._mask.copy(), "seat": view.seat}
