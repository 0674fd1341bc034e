"""Gymnasium: one seat in one match."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from eights_env._adapters.base import METADATA, NO_MATCH, MatchEnv, calling_wrappers, positions_in
from eights_env._adapters.observations import Observation, ObservationSpec
from eights_env._adapters.opponents import HasOpponents, Opponents
from eights_env._game import Game
from eights_env._illegal import refusal
from eights_env._rollout import LEARNER, Match, seat_seed
from eights_env._rules import Rules
from eights_env._support import hashed_seed
from eights_env.cards import NUM_ACTIONS, PASS, parse_action

# Their wrappers have no `opponents` of their own.
_LIBRARIES = "gymnasium.", "stable_baselines3.", "sb3_contrib."


class CrazyEightsEnv(HasOpponents, MatchEnv, gymnasium.Env[Any, Any]):
    """One match an episode; the opponents move inside `reset` and `step`. See docs/environments.md."""

    metadata = METADATA
    _by_place = True

    def __init__(
        self,
        rules: Rules | str | None = None,
        opponents: Opponents = "easy",
        reward: str = "win",
        illegal: str = "forfeit",
        render_mode: str | None = None,
        *,
        reveal: bool = False,
        observations: str = "float32",
        history: int = 0,
        observation_version: int | None = None,
        skip_forced: bool = False,
        **fields: Any,
    ) -> None:
        self.rules = self._checked_rules(rules, fields)
        self._rule_sets = [self.rules]
        spec = ObservationSpec(self._rule_sets, observation_version, observations, history)
        super().__init__(spec, reward, illegal, render_mode, reveal, skip_forced)
        self.observation_space = spec.one_seat_space()
        self.action_space = gymnasium.spaces.Discrete(NUM_ACTIONS)
        self.seat, self._awaits_action = 0, False  # the learner's seat, in this match
        self.set_opponents(opponents)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a match. `options={"position": text}` starts from that position, in its seat."""
        positions, rng = positions_in(options, self._rule_sets), self._rng(seed)
        for wrapper in calling_wrappers(self):  # SB3's `set_attr` leaves its value on an env's Monitor
            if "opponents" in vars(wrapper) and type(wrapper).__module__.startswith(_LIBRARIES):
                self.set_opponents(vars(wrapper).pop("opponents"))
        self._apply_edits()
        last, given = np.array([self.seat]), None if seed is None else np.array([seed], np.uint64)
        seeds, seats, (seating,) = self._lineup.draw(self.rules.players, last, rng, given, positions)
        seed, self.seat, self._awaits_action = int(seeds[0]), int(seats[0]), False
        game = Game.from_text(positions[0], self.rules, seed) if positions else Game(self.rules, seed)
        if hasattr(self, "_match"):
            self._match.end()
        for index in sorted(set(seating.tolist()) - {LEARNER}):
            self._lineup.players[index].reset(hashed_seed(seed, index))
        players = [None if index == LEARNER else self._lineup.players[index] for index in seating]
        self._names = tuple(each.label for each in players[self.seat :] + players[: self.seat] if each)
        own_seeds = [
            seat_seed(seed, seating, seat) if each and each.declared.per_seat else None
            for seat, each in enumerate(players)
        ]
        first_slot = id(self) * len(players)  # so that no other environment's match has these slots
        self._match = Match(game, players, own_seeds, range(first_slot, first_slot + len(players)))
        self._match.play(self._skips)
        self._awaits_action = True
        return self._observe()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._awaits_action:
            raise ResetNeeded(NO_MATCH)
        game, forfeited = self._match.game, False
        if not game.done:
            forfeited = self._move(action)
            self._awaits_action = False  # and stays so if an opponent raises
            self._match.play(self._skips)
        elif parse_action(action) != PASS and not self._forfeits:
            # The match ended before the learner's first turn, and this step only delivers the outcome.
            raise refusal(action, self.seat, 1 << PASS)
        self._awaits_action = not game.done
        observation, info = self._observe()
        if game.done:
            info |= {"is_success": self.seat in game.winners, "forfeit": forfeited, "opponents": self._names}
        return observation, self._take_rewards()[self.seat], game.done, False, info

    def action_masks(self) -> NDArray[np.bool_]:
        """Return (59,) the legal actions. Once the match is over, that is `pass` alone."""
        mask = np.zeros(NUM_ACTIONS, np.bool_)
        mask[list(self.game.legal_actions or [PASS])] = True
        return mask

    def render(self) -> Any:
        return self._rendered(self.game, self.seat, self.render_mode)

    def _observe(self) -> tuple[Observation, dict[str, Any]]:
        parts = self._spec.observe(game := self._match.game, self.seat)
        parts["action_mask"][PASS] |= game.done
        if self.render_mode == "human":
            self.render()
        return self._spec.one_seat(parts), {"action_mask": parts["action_mask"], "seat": self.seat}
