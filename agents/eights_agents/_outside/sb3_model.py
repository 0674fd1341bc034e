"""An agent that is a MaskablePPO model, saved by Stable-Baselines3."""

import random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots.batched import BatchedAgent, Bytes
from eights_env import observation
from eights_env._agent import described
from eights_env._support import InputError
from eights_env.cards import NUM_ACTIONS


class ModelAgent(BatchedAgent):
    """Takes the model's likeliest legal action. Loading unpickles, so it runs any code in the file."""

    def __init__(self, path: str) -> None:
        import torch
        from gymnasium import spaces
        from sb3_contrib import MaskablePPO

        super().__init__()
        # Loading reseeds every global generator, and they are the caller's.
        states: Any = random.getstate(), np.random.get_state(), torch.get_rng_state()  # noqa: NPY002
        try:
            # The training buffers would be as large as they were in training.
            small = {"n_envs": 1, "n_steps": 2, "batch_size": 2}
            self._policy = MaskablePPO.load(path, device="cpu", custom_objects=small).policy
        except Exception as error:
            raise InputError(f"cannot load {path} as a MaskablePPO model: {described(error)}") from error
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])  # noqa: NPY002
            torch.set_rng_state(states[2])

        space = self._policy.observation_space
        self._keys = tuple(space) if isinstance(space, spaces.Dict) else ()
        shapes = (
            {key: space[key].shape for key in space}
            if isinstance(space, spaces.Dict)
            else {"observation": space.shape}
        )
        versions = {(size,): version for version, size in enumerate(observation.SIZES, 1)}
        self.observation_version, self._name = versions.get(shapes.get("observation") or (), 1), path
        wanted = {
            "observation": (observation.layout(self.observation_version).size,),
            "action_mask": (NUM_ACTIONS,),
        }
        if not shapes.items() <= wanted.items() or getattr(self._policy.action_space, "n", 0) != NUM_ACTIONS:
            sizes = " or ".join(map(str, observation.SIZES))
            raise InputError(
                f"{path} was not trained on this game: it must observe {sizes} numbers "
                f"and choose among {NUM_ACTIONS} actions"
            )

    def _choose(self, observations: Bytes, masks: Bytes) -> NDArray[np.int64]:
        parts = {"observation": observations, "action_mask": masks}
        seen = {key: parts[key] for key in self._keys} or observations
        actions, _ = self._policy.predict(seen, deterministic=True, action_masks=masks != 0)
        return np.where(masks.any(axis=1), actions, -1).astype(np.int64)
