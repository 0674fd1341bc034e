"""A native Stable-Baselines3 `VecEnv`. Importing this module loads PyTorch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_env._adapters import common
from eights_env._adapters.learners import Learners
from eights_env._adapters.seating import Opponents
from eights_env._adapters.single import warn_of_options
from eights_env._rules import FIELDS, Rules
from eights_env._support import quoted

try:
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'eights_env.sb3 needs the train extra: pip install ".[train]"', name=error.name
    ) from None

__all__ = ["EightsVecEnv"]

_SETTINGS = (*common.SETTINGS, "opponents", *FIELDS)


class EightsVecEnv(VecEnv):
    """One seat in each of `num_envs` matches; `MaskablePPO` needs no wrapper. See docs/environments.md.

    A match that ends is replaced in the same step, and its last observation is in `terminal_observation`.
    """

    def __init__(
        self,
        num_envs: int,
        rules: Rules | str | None = None,
        opponents: Opponents = "easy",
        seed: int | None = None,
        reward: str = "win",
        *,
        illegal: str = "raise",
        render_mode: str | None = None,
        reveal: bool = False,
        **fields: Any,
    ) -> None:
        self.rules = common.checked_rules(rules, fields, "num_envs", "opponents", "seed")
        self.render_mode, self._reveal = common.checked_rendering(render_mode, reveal)
        self._learners = Learners(self.rules, num_envs, opponents, reward, illegal)
        self._notes: dict[str, list[Any]] = {}  # what `set_attr` has stored, for each env
        super().__init__(int(num_envs), common.observation_space(self.rules), common.action_space())
        self.metadata = common.metadata()
        self.seed(seed)

    @property
    def seats(self) -> NDArray[np.int64]:
        """(num_envs,) the learner's seat in each match in progress."""
        return self._learners.seats

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Env i gets `seed + i` at the next reset."""
        self._seeds = self._learners.row_seeds(seed).tolist()
        return list(self._seeds)

    def reset(self) -> NDArray[np.int8]:
        warn_of_options(next(filter(None, self._options), None))
        seeds = None
        if self._seeds[0] is not None:
            seeds, self._rng = np.array(self._seeds, np.uint64), np.random.default_rng(self._seeds[0])
        self._learners.reset(self._rng, seeds)
        self._reset_seeds()
        self._reset_options()
        return self._observe()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        stepped = self._learners.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        (ended,) = stepped.done.nonzero()
        if ended.size:
            seats = self.seats
            for row, last_seen in zip(ended.tolist(), self._learners.observe_rows(ended), strict=True):
                infos[row] = {
                    "terminal_observation": last_seen,
                    "TimeLimit.truncated": False,
                    "seat": int(seats[row]),
                    "is_success": bool(stepped.won[row]),
                    "forfeit": bool(stepped.forfeited[row]),
                }
            self._learners.restart(ended, self._rng)
        return self._observe(), stepped.rewards.astype(np.float32), stepped.done, infos

    def action_masks(self) -> NDArray[np.bool_]:
        """(num_envs, 59) the legal actions; `pass` alone if a match ended before the learner's first turn."""
        return self._learners.masks()

    def get_images(self) -> list[Any]:
        return [self._learners.render("rgb_array", row, self._reveal) for row in range(self.num_envs)]

    def render(self, mode: str | None = None) -> Any:
        """All matches: tiled in one picture, as one text, or printed."""
        if self.render_mode == "ansi" and mode in (None, "ansi"):
            return "\n\n".join(self.env_method("render"))
        return super().render(mode)

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Raises AttributeError for an unknown name, which is how `has_attr` tells."""
        values = self._notes.get(attr_name) or [getattr(self, attr_name)] * self.num_envs
        return [values[row] for row in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Keep a value for `get_attr`. The environment's own settings cannot change."""
        if attr_name in _SETTINGS or hasattr(self, attr_name):
            raise AttributeError(f"{attr_name} is fixed when an EightsVecEnv is made")
        values = self._notes.setdefault(attr_name, [None] * self.num_envs)
        for row in self._get_indices(indices):
            values[row] = value

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **method_kwargs: Any
    ) -> Any:
        """`action_masks`, as one array with a row for each env, or `render`."""
        rows = self._get_indices(indices)
        if method_name == "action_masks":
            return self.action_masks() if indices is None else self.action_masks()[list(rows)]
        if method_name == "render":
            return [self._learners.render(self.render_mode, row, self._reveal) for row in rows]
        raise AttributeError(f"the envs have the methods action_masks and render, not {quoted(method_name)}")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _observe(self) -> NDArray[np.int8]:
        if self.render_mode == "human":
            self.render()
        return self._learners.observe()
