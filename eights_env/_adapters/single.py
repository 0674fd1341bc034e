"""Gymnasium: one seat in one match."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from eights_env import observation
from eights_env._adapters import common
from eights_env._adapters.seating import HasOpponents, Opponents, Seating
from eights_env._adapters.senses import Observation, Senses
from eights_env._adapters.starts import Lineage, Position, own_rng, position_option
from eights_env._adapters.wrapped import MARK
from eights_env._engine.state import REWARDS
from eights_env._game import Game
from eights_env._illegal import refusal
from eights_env._rollout import Match
from eights_env._rules import Rules
from eights_env._support import flag, one_of, seed_or_random
from eights_env.cards import PASS, parse_action

_ONLY_ROW = np.zeros(1, np.int64)


class CrazyEightsEnv(HasOpponents, gymnasium.Env[Any, Any]):
    """One match an episode; the opponents move inside `reset` and `step`. See docs/environments.md."""

    metadata = common.metadata(**{MARK: True})

    def __init__(
        self,
        rules: Rules | str | None = None,
        opponents: Opponents = "easy",
        reward: str = "win",
        illegal: str = "forfeit",
        render_mode: str | None = None,
        *,
        reveal: bool = False,
        observations: str = "int8",
        history: int = 0,
        observation_version: int | None = None,
        skip_forced: bool = False,
        **fields: Any,
    ) -> None:
        self.rules = common.checked_rules(rules, fields, "opponents")
        self.render_mode, self._reveal = common.checked_rendering(render_mode, reveal)
        self._senses = Senses(
            observation.requested_layout(self.rules, observation_version), observations, history
        )
        self.observation_space, self.action_space = self._senses.one_seat_space(), common.action_space()
        self._skips, self._lineage = flag("skip_forced", skip_forced), Lineage()
        self._reward, self._forfeits = one_of("reward", reward, REWARDS), common.forfeits(illegal)
        self._seating = Seating(opponents, self.rules, 1, one_per_seat=True)
        self._match: Match | None = None
        self._awaits_action = False

    @property
    def game(self) -> Game:
        """The match, with every card. Step the environment, not this."""
        return self._playing().game

    @property
    def seat(self) -> int:
        """The learner's, in this match."""
        return int(self._seating.learner[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """`options={"position": text}` starts from that position, in its seat."""
        text = position_option(options)
        positions = {} if text is None else {0: Position(text, self.rules)}
        super().reset(seed=None if seed is None else seed_or_random(seed))
        self._lineage.seeded |= seed is not None
        self._awaits_action = False
        given = None if seed is None else np.array([seed], np.uint64)
        seeds = self._seating.next_matches(_ONLY_ROW, own_rng(self, self._lineage), given, positions)
        game = positions[0].game(seeds[0]) if positions else Game(self.rules, seeds[0])
        if self._match:
            self._match.end()
        self._match = self._seating.match(game, int(seeds[0]))
        self._match.play(self._skips)
        self._awaits_action = True
        return self._observe()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._awaits_action:
            raise common.reset_needed()
        match, game, forfeited = self._playing(), self.game, False
        if not game.done:
            forfeited = common.step_or_forfeit(game, action, self._forfeits)
            self._awaits_action = False  # and stays so if an opponent raises
            match.collect_rewards()
            match.play(self._skips)
        elif not (common.is_action(action) and (self._forfeits or parse_action(action) == PASS)):
            # The match ended before the learner's first turn, and this step only delivers the outcome.
            raise refusal(action, self.seat, 1 << PASS)
        self._awaits_action = not game.done
        reward = float(match.rewards[REWARDS.index(self._reward), self.seat])
        match.rewards[:] = 0
        seen, info = self._observe()
        if game.done:
            info |= {"is_success": self.seat in game.winners, "forfeit": forfeited}
            info["opponents"] = self._seating.names(_ONLY_ROW)[0]
        return seen, reward, game.done, False, info

    def action_masks(self) -> NDArray[np.bool_]:
        """(59,) the legal actions. Once the match is over, `pass` alone: a mask is never empty."""
        self._playing()
        return self._mask.astype(np.bool_)

    def render(self) -> Any:
        return common.render(self.render_mode, self.game, self.seat, self._reveal)

    def _playing(self) -> Match:
        if self._match is None:
            raise common.reset_needed()
        return self._match

    def _observe(self) -> tuple[Observation, dict[str, Any]]:
        view = self.game.view(self.seat)
        self._mask = view.action_mask
        self._mask[PASS] |= self.game.done
        if self.render_mode == "human":
            self.render()
        return self._senses.of_view(view), {"action_mask": self._mask.copy(), "seat": view.seat}
