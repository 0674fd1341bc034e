"""Gymnasium: one seat in each of many matches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from eights_env._adapters import common
from eights_env._adapters.learners import Flags, Learners
from eights_env._adapters.seating import Opponents
from eights_env._adapters.single import warn_of_options
from eights_env._rules import Rules
from eights_env._support import MAX_SEED, InputError, whole_number

Observations = NDArray[np.int8]
Infos = dict[str, Any]


class CrazyEightsVectorEnv(VectorEnv[Any, Any, Any]):
    """What `gymnasium.make_vec` gives. The step after a match ends ignores its action and starts anew."""

    metadata = common.metadata(autoreset_mode=AutoresetMode.NEXT_STEP)

    def __init__(
        self,
        num_envs: int = 1,
        rules: Rules | str | None = None,
        opponents: Opponents = "easy",
        reward: str = "win",
        illegal: str = "forfeit",
        render_mode: str | None = None,
        *,
        reveal: bool = False,
        **fields: Any,
    ) -> None:
        self.rules = common.checked_rules(rules, fields, "num_envs", "opponents")
        self.render_mode, self._reveal = common.checked_rendering(render_mode, reveal)
        self._learners = Learners(self.rules, num_envs, opponents, reward, illegal)
        self.num_envs = int(num_envs)
        self.single_observation_space = common.observation_space(self.rules)
        self.single_action_space = common.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._finished = np.zeros(self.num_envs, np.bool_)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        """Env i gets `seed + i`, or `seed[i]`. `options={"reset_mask": flags}` resets only some."""
        options = dict(options or {})
        chosen = options.pop("reset_mask", None)
        warn_of_options(options)
        if chosen is not None:
            chosen = np.asarray(chosen)
            if chosen.dtype != np.bool_ or chosen.shape != (self.num_envs,):
                raise InputError(
                    f"reset_mask must be {self.num_envs} flags, not {chosen.dtype} {chosen.shape}"
                )
        seeds = None if seed is None else self._row_seeds(seed)
        super().reset(seed=None if seeds is None else int(seeds[0]))
        if chosen is None:
            self._learners.reset(self.np_random, seeds)
            self._finished = np.zeros_like(self._finished)
        else:
            self._learners.restart(
                chosen.nonzero()[0], self.np_random, None if seeds is None else seeds[chosen]
            )
            self._finished = self._finished & ~chosen
        return self._observe()

    def step(self, actions: ArrayLike) -> tuple[Observations, NDArray[np.float64], Flags, Flags, Infos]:
        stepped = self._learners.step(actions, ignored=self._finished)
        if self._finished.any():
            self._learners.restart(self._finished.nonzero()[0], self.np_random)
        self._finished = done = stepped.done & ~self._finished
        seen, infos = self._observe()
        if done.any():
            infos |= _marked(done, is_success=stepped.won & done, forfeit=stepped.forfeited)
        return seen, stepped.rewards, done.copy(), np.zeros_like(done), infos

    def action_masks(self) -> Flags:
        """(num_envs, 59) the legal actions. Where the match is over, `pass` alone: a mask is never empty."""
        return self._learners.masks()

    def render(self) -> tuple[Any, ...] | None:
        frames = tuple(
            self._learners.render(self.render_mode, row, self._reveal) for row in range(self.num_envs)
        )
        return None if frames[0] is None else frames

    def _row_seeds(self, seed: Any) -> NDArray[np.uint64]:
        """(num_envs,) from one seed, or from one for each env, where None takes the next of the stream."""
        seed = seed.tolist() if isinstance(seed, np.ndarray) else seed
        if not isinstance(seed, list | tuple | range):
            return self._learners.row_seeds(seed)
        if len(seed) != self.num_envs:
            raise InputError(
                f"seed must be one number, or one for each of {self.num_envs} envs, not {len(seed)}"
            )
        filled = (self.np_random.integers(2**63) if each is None else each for each in seed)
        return np.array([whole_number("a seed", each, 0, MAX_SEED) for each in filled], np.uint64)

    def _observe(self) -> tuple[Observations, Infos]:
        seen, every = self._learners.observe(), np.ones(self.num_envs, np.bool_)
        if self.render_mode == "human":
            self.render()
        return seen, _marked(every, action_mask=self.action_masks().view(np.int8), seat=self._learners.seats)


def _marked(present: Flags, **infos: NDArray[Any]) -> Infos:
    """Gymnasium pairs each key with `_key`, which says which envs have it."""
    return infos | {f"_{key}": present.copy() for key in infos}
