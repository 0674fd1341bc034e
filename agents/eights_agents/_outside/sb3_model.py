"""A MaskablePPO model that Stable-Baselines3 has saved."""

import random
from typing import Any

import numpy as np

from eights_env._agent import ModelAgent, described
from eights_env._support import InputError


def saved_model(path: str) -> ModelAgent:
    """Loading unpickles, so it runs any code in the file."""
    import torch
    from sb3_contrib import MaskablePPO

    # Loading reseeds every global generator, and they are the caller's.
    states: Any = random.getstate(), np.random.get_state(), torch.get_rng_state()  # noqa: NPY002
    try:
        # The training buffers would be as large as they were in training.
        small = {"n_envs": 1, "n_steps": 2, "batch_size": 2}
        model = MaskablePPO.load(path, device="cpu", custom_objects=small)
    except Exception as error:
        raise InputError(f"cannot load {path} as a MaskablePPO model: {described(error)}") from error
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
        torch.set_rng_state(states[2])
    return ModelAgent(model, path)
