"""A native Stable-Baselines3 `VecEnv`. Importing this module loads PyTorch."""

from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_env import observation
from eights_env._adapters import common
from eights_env._adapters.learners import Learners
from eights_env._adapters.seating import HasOpponents, Opponents
from eights_env._adapters.senses import Observation, Senses
from eights_env._adapters.starts import Lineage, position_option, positions_by_row
from eights_env._adapters.wrapped import forward_opponents
from eights_env._rules import FIELDS, Rules
from eights_env._support import InputError, quoted

try:
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'eights_env.sb3 needs the train extra: pip install ".[train]"', name=error.name
    ) from None

__all__ = ["EightsVecEnv"]

_SETTINGS = (*common.SETTINGS, *FIELDS)


class EightsVecEnv(HasOpponents, VecEnv):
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
        observations: str = "int8",
        history: int = 0,
        observation_version: int | None = None,
        skip_forced: bool = False,
        **fields: Any,
    ) -> None:
        self.rules = common.checked_rules(rules, fields, "num_envs", "opponents", "seed")
        self.render_mode, self._reveal = common.checked_rendering(render_mode, reveal)
        senses = Senses(observation.requested_layout(self.rules, observation_version), observations, history)
        self._learners = Learners(self.rules, num_envs, opponents, reward, illegal, senses, skip_forced)
        self._seating, self._lineage = self._learners.seating, Lineage()
        self._notes: dict[str, list[Any]] = {}  # what `set_attr` has stored, for each env
        super().__init__(int(num_envs), senses.one_seat_space(), common.action_space())
        self.metadata = common.metadata()
        self.seed(seed)

    @property
    def seats(self) -> NDArray[np.int64]:
        """(num_envs,) the learner's seat in each match in progress."""
        return self._learners.seats

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Env i gets `seed + i` at the next reset."""
        self._seeds = self._learners.row_seeds(seed).tolist()
        self._lineage.seeded = seed is not None
        return list(self._seeds)

    def reset(self, *, options: dict[str, Any] | None = None) -> Observation:
        """`options`, or those of `set_options`, may give a `position` to start from."""
        texts = position_option(options) if options else [position_option(each) for each in self._options]
        positions = positions_by_row(texts, self.rules, self.num_envs)
        if self._lineage.needs_entropy():
            self.seed()
        seeds = None
        if self._seeds[0] is not None:
            seeds, self._rng = np.array(self._seeds, np.uint64), np.random.default_rng(self._seeds[0])
        self._learners.reset(self._rng, seeds, positions)
        self._reset_seeds()
        self._reset_options()
        return self._observe()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        stepped = self._learners.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in repeat(None, self.num_envs)]
        (ended,) = stepped.done.nonzero()
        if ended.size:
            numbers = (
                each.tolist()
                for each in (ended, self.seats[ended], stepped.won[ended], stepped.forfeited[ended])
            )
            endings = zip(
                *numbers, self._learners.observe_rows(ended), self._seating.names(ended), strict=True
            )
            for row, seat, won, forfeited, last_seen, opponents in endings:
                infos[row] = {
                    "terminal_observation": last_seen,
                    "TimeLimit.truncated": False,
                    "seat": seat,
                    "is_success": won,
                    "forfeit": forfeited,
                    "opponents": opponents,
                }
            if self._lineage.needs_entropy():
                self._rng = np.random.default_rng()
                self.seed()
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
        """Keep a value for `get_attr`. Of the environment's own settings, only `opponents` can change."""
        if attr_name == "opponents":
            self.env_method("set_opponents", value, indices=indices)
            return
        if attr_name in _SETTINGS or hasattr(self, attr_name):
            raise AttributeError(f"{attr_name} is fixed when an EightsVecEnv is made")
        values = self._notes.setdefault(attr_name, [None] * self.num_envs)
        for row in self._get_indices(indices):
            values[row] = value

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **method_kwargs: Any
    ) -> Any:
        """`action_masks`, as one array with a row for each env, `render`, or `set_opponents`."""
        rows = self._get_indices(indices)
        if method_name == "action_masks":
            return self.action_masks() if indices is None else self.action_masks()[list(rows)]
        if method_name == "render":
            return [self._learners.render(self.render_mode, row, self._reveal) for row in rows]
        if method_name == "set_opponents":
            if set(rows) != set(range(self.num_envs)):
                raise InputError(
                    "the envs share their opponents, so leave indices out; for a mix, give a pool"
                )
            self.set_opponents(*method_args, **method_kwargs)
            return [None] * self.num_envs
        raise AttributeError(
            f"the envs have action_masks, render and set_opponents, not {quoted(method_name)}"
        )

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _observe(self) -> Observation:
        if self.render_mode == "human":
            self.render()
        return self._learners.observe()


def _deliver(envs: VecEnv, opponents: Opponents) -> bool:
    if not envs.has_attr("set_opponents"):
        return False
    envs.env_method("set_opponents", opponents)
    return True


forward_opponents(VecEnv, _deliver)
