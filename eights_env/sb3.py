"""A native Stable-Baselines3 `VecEnv`. Importing this module loads PyTorch."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_env._adapters.base import METADATA
from eights_env._adapters.observations import Observation
from eights_env._adapters.opponents import Opponents
from eights_env._adapters.vector import CrazyEightsVectorEnv, RuleSets
from eights_env._rules import FIELDS
from eights_env._support import InputError, quoted

try:
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn
except ModuleNotFoundError as error:
    error.add_note('eights_env.sb3 needs the train extra: pip install ".[train]"')
    raise

__all__ = ["EightsVecEnv"]

_OUTCOME = "seat", "is_success", "forfeit", "opponents"


class EightsVecEnv(VecEnv):
    """One seat in each of `num_envs` matches; `MaskablePPO` needs no wrapper. See docs/environments.md.

    A match that ends is replaced in the same step, and its last observation is in `terminal_observation`.
    """

    def __init__(
        self,
        num_envs: int,
        rules: RuleSets = None,
        opponents: Opponents = "easy",
        seed: int | Sequence[int] | None = None,
        reward: str = "win",
        *,
        illegal: str = "raise",
        render_mode: str | None = None,
        reveal: bool = False,
        observations: str = "float32",
        history: int = 0,
        observation_version: int | None = None,
        skip_forced: bool = False,
        **fields: Any,
    ) -> None:
        fields |= {"reveal": reveal, "observations": observations, "history": history}
        fields |= {"observation_version": observation_version, "skip_forced": skip_forced}
        self._envs = envs = CrazyEightsVectorEnv(
            num_envs, rules, opponents, reward, illegal, render_mode, autoreset_mode="SameStep", **fields
        )
        self.rules, self.render_mode = envs.rules, envs.render_mode
        self._stored: dict[str, list[Any]] = {}  # by `set_attr`, for each env
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = dict(METADATA)
        self._next_seeds = None if seed is None else envs._env_seeds(seed).tolist()
        self._next_options: Any = None

    @property
    def seats(self) -> NDArray[np.int64]:
        """(num_envs,) the learner's seat in each match in progress."""
        return self._envs._seats()

    @property
    def opponents(self) -> Any:
        """The opponents of the matches to come. Assigning to it calls `set_opponents`."""
        return self._envs.opponents

    @opponents.setter
    def opponents(self, opponents: Opponents) -> None:
        self.set_opponents(opponents)

    def set_opponents(self, opponents: Opponents) -> None:
        """Play these from each env's next match on. Matches in progress keep theirs."""
        self._envs.set_opponents(opponents)

    def seed(self, seed: int | Sequence[int] | None = None) -> list[int | None]:
        """Seed the next reset, with one number or one for each env, and return each env's seed."""
        self._next_seeds = self._envs._env_seeds(seed).tolist()
        return list(self._next_seeds)

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        """Give the next reset a `position`, in one dict for all envs or in a dict for each."""
        if isinstance(options, list):
            options = {name: [own.get(name) for own in options] for name in set().union(*options)}
        self._next_options = options

    def reset(self, *, options: dict[str, Any] | None = None) -> Observation:
        observations, _ = self._envs.reset(seed=self._next_seeds, options=options or self._next_options)
        self._next_seeds = self._next_options = None
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, done, _, given = self._envs.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if (ended := done.nonzero()[0]).size:
            outcomes = (given["final_info"][key][ended].tolist() for key in _OUTCOME)
            for env, last, *outcome in zip(ended.tolist(), given["final_obs"][ended], *outcomes, strict=True):
                infos[env] = dict(zip(_OUTCOME, outcome, strict=True), terminal_observation=last)
                infos[env]["TimeLimit.truncated"] = False
        return observations, rewards.astype(np.float32), done, infos

    def action_masks(self) -> NDArray[np.bool_]:
        """Return (num_envs, 59) the legal actions; `pass` alone if a match ended before the learner's first turn."""
        return self._envs.action_masks()

    def get_images(self) -> list[Any]:
        return [self._envs._frame(env, "rgb_array") for env in range(self.num_envs)]

    def render(self, mode: str | None = None) -> Any:
        """Show all matches: tiled in one picture, as one text, or printed."""
        if self.render_mode == "ansi" and mode in (None, "ansi"):
            return "\n\n".join(self.env_method("render"))
        return super().render(mode)

    def close(self) -> None:
        """Do nothing, since there is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Return a value for each env. An unknown name raises AttributeError, which is how `has_attr` tells."""
        values = self._stored.get(attr_name) or [getattr(self, attr_name)] * self.num_envs
        return [values[env] for env in self._chosen(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Keep a value for `get_attr`. Of the environment's own settings, only `opponents` can change."""
        if attr_name == "opponents":
            self.env_method("set_opponents", value, indices=indices)
        elif attr_name in (*inspect.signature(EightsVecEnv).parameters, *FIELDS) or hasattr(self, attr_name):
            raise AttributeError(f"{attr_name} is fixed when an EightsVecEnv is made")
        else:
            for env in self._chosen(indices):
                self._stored.setdefault(attr_name, [None] * self.num_envs)[env] = value

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **method_kwargs: Any
    ) -> Any:
        """Call `action_masks`, which gives one array with a row for each env, `render`, or `set_opponents`."""
        envs = self._chosen(indices)
        if method_name == "action_masks":
            return self.action_masks() if indices is None else self.action_masks()[list(envs)]
        if method_name == "render":
            return [self._envs._frame(env, self.render_mode) for env in envs]
        if method_name != "set_opponents":
            raise AttributeError(
                f"the envs have action_masks, render and set_opponents, not {quoted(method_name)}"
            )
        if set(envs) != set(range(self.num_envs)):
            raise InputError("the envs share their opponents, so leave indices out; for a mix, give a pool")
        self.set_opponents(*method_args, **method_kwargs)
        return [None] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False] * len(self._chosen(indices))

    def _chosen(self, indices: Any) -> Sequence[int]:
        return range(self.num_envs) if indices is None else np.atleast_1d(indices).tolist()
