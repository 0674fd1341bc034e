"""An RLlib `MultiAgentEnv`. Importing this module loads Ray, but does not start it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from eights_env._adapters import common
from eights_env._adapters.aec import env
from eights_env._game import Game
from eights_env._rules import FIELDS
from eights_env._support import InputError, hashed_seed, quoted, seed_or_random, suggestion

try:
    from ray.rllib.env.multi_agent_env import MultiAgentEnv
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'eights_env.rllib needs the ray extra: pip install ".[ray]"', name=error.name
    ) from None

__all__ = ["EightsMultiAgentEnv"]

_SETTINGS = (*common.SETTINGS, *FIELDS)
_KEYS = {"observation": "observations", "action_mask": "action_mask", "history": "history"}
_Seen = dict[str, dict[str, NDArray[np.float32]]]


class EightsMultiAgentEnv(MultiAgentEnv):  # type: ignore[misc]
    """One match an episode, in which only the mover observes and acts. See docs/frameworks.md.

    `config` holds the arguments of `eights_env.env`. Observations are {"observations", "action_mask"}, and
    "history" if asked for, all in float32, as RLlib's masking modules want them.
    """

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        settings = dict(config or {})
        self._runner = getattr(config, "worker_index", 0)
        for name in settings.keys() - _SETTINGS:
            raise InputError(f"unknown setting {quoted(name)}{suggestion(str(name), _SETTINGS)}")
        self._skip_forced = settings.pop("skip_forced", False)
        if not isinstance(self._skip_forced, bool):
            raise InputError(f"skip_forced must be True or False, not {quoted(self._skip_forced)}")
        self._aec = env(**settings)
        self.metadata, self.render_mode = common.metadata(), self._aec.render_mode
        self.possible_agents = self._aec.possible_agents.copy()
        self.agents = self.possible_agents.copy()
        self.observation_spaces = {
            agent: _in_float32(self._aec.observation_space(agent)) for agent in self.agents
        }
        self.action_spaces = {agent: common.action_space() for agent in self.agents}

    @property
    def game(self) -> Game:
        """The match, with every card. Step the environment, not this."""
        return self._aec.game

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_Seen, dict[str, Any]]:
        """The first move is never skipped, so that every episode has a step."""
        if seed is not None and self._runner:
            # RLlib gives env i of runner r the seed s + r + i, so runners would deal each other's matches.
            seed = hashed_seed(seed_or_random(seed), "runner", self._runner, size=8)
        self._aec.reset(seed, options)
        super().reset(seed=seed)
        mover = self._aec.agent_selection
        return self._observe([mover]), {mover: {}}

    def step(
        self, action_dict: Mapping[str, Any]
    ) -> tuple[_Seen, dict[str, float], dict[str, bool], dict[str, bool], dict[str, Any]]:
        """Any seat may be paid at any step. When the match ends, every seat observes it."""
        aec, game = self._aec, self.game
        if game.done:
            raise common.reset_needed()
        if aec.agent_selection not in action_dict:
            raise InputError(f"the actions have none for {aec.agent_selection}, whose turn it is")
        aec.step(action_dict[aec.agent_selection])
        rewards = aec.rewards.copy()
        while self._skip_forced and len(legal := game.legal_actions) == 1:
            aec.step(legal[0])
            rewards = {agent: paid + aec.rewards[agent] for agent, paid in rewards.items()}
        observers = self.possible_agents if game.done else [aec.agent_selection]
        return (
            self._observe(observers),
            {agent: paid for agent, paid in rewards.items() if paid or agent in observers},
            dict.fromkeys([*observers, "__all__"], game.done),
            dict.fromkeys([*observers, "__all__"], False),
            {agent: aec.infos[agent].copy() for agent in observers},
        )

    def render(self) -> Any:
        return self._aec.render()

    def _observe(self, agents: list[str]) -> _Seen:
        return {
            agent: {_KEYS[key]: part.astype(np.float32) for key, part in seen.items()}
            for agent, seen in zip(agents, map(self._aec.observe, agents), strict=True)
        }


def _in_float32(space: Any) -> spaces.Dict:
    boxes: dict[str, Any] = {
        _KEYS[key]: spaces.Box(0, box.high.astype(np.float32), dtype=np.float32) for key, box in space.items()
    }
    return spaces.Dict(**boxes)  # as keywords, they keep their order
