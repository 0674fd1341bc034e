"""A MaskablePPO model that Stable-Baselines3 has saved."""

from eights_agents._outside.generators import borrowed_globals
from eights_env._agent import ModelAgent, described
from eights_env._support import InputError


def saved_model(path: str) -> ModelAgent:
    """Load a model as an agent. That unpickles, so it runs any code in the file."""
    from sb3_contrib import MaskablePPO

    small = {"n_envs": 1, "n_steps": 2, "batch_size": 2}  # or its buffers would be as large as in training
    try:
        with borrowed_globals(0):  # loading reseeds every global generator, and they are the caller's
            model = MaskablePPO.load(path, device="cpu", custom_objects=small)
    except Exception as error:
        raise InputError(f"cannot load {path} as a MaskablePPO model: {described(error)}") from error
    return ModelAgent(model, path)
