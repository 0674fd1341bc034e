"""An RLlib `MultiAgentEnv`. Importing this module loads Ray, but does not start it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from eights_env._adapters.aec import CrazyEightsAEC, action_of_mover
from eights_env._adapters.base import METADATA
from eights_env._adapters.observations import Parts
from eights_env._game import Game
from eights_env._support import hashed_seed, seed_or_random

try:
    from ray.rllib.env.multi_agent_env import MultiAgentEnv
except ModuleNotFoundError as error:
    error.add_note('eights_env.rllib needs the ray extra: pip install ".[ray]"')
    raise

__all__ = ["EightsMultiAgentEnv"]

_KEYS = {"observation": "observations", "action_mask": "action_mask", "history": "history"}


class EightsMultiAgentEnv(MultiAgentEnv):  # type: ignore[misc]
    """One match an episode, in which only the mover observes and acts. See docs/frameworks.md.

    `config` holds the arguments of `eights_env.env`. Observations are {"observations", "action_mask"}, and
    "history" if asked for, all in float32, as RLlib's masking modules want them.
    """

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        # A runner makes all its envs from one context, and does not number them.
        context = getattr(config, "__dict__", {})
        context["eights_env_index"] = context.get("eights_env_index", -1) + 1
        self._place = context.get("worker_index", 0), context["eights_env_index"]
        self._aec = CrazyEightsAEC(**config or {})
        self.metadata, self.render_mode = dict(METADATA), self._aec.render_mode
        self.possible_agents, self.agents = self._aec.possible_agents.copy(), self._aec.possible_agents.copy()
        own: Any = self._aec.observation_space("player_0")
        boxes: dict[str, Any] = {
            _KEYS[key]: spaces.Box(0, box.high.astype(np.float32)) for key, box in own.items()
        }
        # Given as keywords, the spaces keep their order.
        self.observation_spaces = {agent: spaces.Dict(**boxes) for agent in self.agents}
        self.action_spaces = self._aec.action_spaces

    @property
    def game(self) -> Game:
        """The match, with every card. Step the environment, not this."""
        return self._aec.game

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Parts], dict[str, Any]]:
        # RLlib gives env i of runner r the seed s + r + i, so runners, and runs, would deal each other's matches.
        if seed is not None and any(self._place):
            seed = hashed_seed(seed_or_random(seed), "runner", *self._place, size=8)
        self._aec.reset(seed, options)
        super().reset(seed=seed)
        return self._observe([self._aec.agent_selection]), {self._aec.agent_selection: {}}

    def step(self, action_dict: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        """Take the mover's action. Any seat may be paid at any step, and every seat observes the end."""
        aec, game = self._aec, self.game
        aec.step(action_of_mover(aec, action_dict))
        observers = self.possible_agents if game.done else [aec.agent_selection]
        return (
            self._observe(observers),
            {agent: paid for agent, paid in aec.rewards.items() if paid or agent in observers},
            dict.fromkeys([*observers, "__all__"], game.done),
            dict.fromkeys([*observers, "__all__"], False),
            {agent: aec.infos[agent].copy() for agent in observers},
        )

    def render(self) -> Any:
        return self._aec.render()

    def _observe(self, agents: list[str]) -> dict[str, Parts]:
        return {
            agent: {_KEYS[key]: part.astype(np.float32) for key, part in self._aec.observe(agent).items()}
            for agent in agents
        }
