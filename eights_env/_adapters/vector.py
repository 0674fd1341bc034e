"""Gymnasium: one seat in each of many matches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from eights_env import observation
from eights_env._adapters import common
from eights_env._adapters.learners import Flags, Learners
from eights_env._adapters.seating import HasOpponents, Opponents, Vector
from eights_env._adapters.senses import Observation, Senses
from eights_env._adapters.starts import Lineage, own_rng, position_option, positions_by_row
from eights_env._adapters.wrapped import MARK
from eights_env._rules import Rules
from eights_env._support import MAX_SEED, InputError, one_of, quoted, whole_number
from eights_env.cards import NUM_ACTIONS, PASS

Infos = dict[str, Any]


class CrazyEightsVectorEnv(HasOpponents, VectorEnv[Any, Any, Any]):
    """What `gymnasium.make_vec` gives. By default, the step after a match ends only starts the next."""

    metadata = common.metadata(autoreset_mode=AutoresetMode.NEXT_STEP, **{MARK: True})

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
        observations: str = "int8",
        history: int = 0,
        observation_version: int | None = None,
        skip_forced: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **fields: Any,
    ) -> None:
        self.rules = common.checked_rules(rules, fields, "num_envs", "opponents", "autoreset_mode")
        self.render_mode, self._reveal = common.checked_rendering(render_mode, reveal)
        self._autoreset = _autoreset_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self._autoreset}
        senses = Senses(observation.requested_layout(self.rules, observation_version), observations, history)
        self._learners = Learners(self.rules, num_envs, opponents, reward, illegal, senses, skip_forced)
        self._seating, self._lineage = self._learners.seating, Lineage()
        self.num_envs = int(num_envs)
        self.single_observation_space = senses.one_seat_space()
        self.single_action_space = common.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._finished = np.zeros(self.num_envs, np.bool_)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Infos]:
        """Env i gets `seed + i`, or `seed[i]`.

        The option `reset_mask` resets only some envs. `position` is a text for all, or a text or None for each.
        """
        positions = positions_by_row(position_option(options, "reset_mask"), self.rules, self.num_envs)
        chosen = (options or {}).get("reset_mask")
        if chosen is not None:
            chosen = np.asarray(chosen)
            if chosen.dtype != np.bool_ or chosen.shape != (self.num_envs,):
                raise InputError(
                    f"reset_mask must be {self.num_envs} flags, not {chosen.dtype} {chosen.shape}"
                )
        seeds = None if seed is None else self._row_seeds(seed)
        super().reset(seed=None if seeds is None else int(seeds[0]))
        self._lineage.seeded |= np.ravel(np.array(seed, object))[0] is not None
        rng = own_rng(self, self._lineage)
        if chosen is None:
            self._learners.reset(rng, seeds, positions)
            self._finished = np.zeros_like(self._finished)
        else:
            self._learners.restart(
                chosen.nonzero()[0], rng, None if seeds is None else seeds[chosen], positions
            )
            self._finished = self._finished & ~chosen
        return self._observe()

    def step(self, actions: ArrayLike) -> tuple[Observation, NDArray[np.float64], Flags, Flags, Infos]:
        (waiting,) = self._finished.nonzero()
        if waiting.size and self._autoreset is AutoresetMode.DISABLED:
            raise ResetNeeded(f"the match of env {waiting[0]} is over: reset it with the option reset_mask")
        stepped = self._learners.step(actions, ignored=self._finished)
        if waiting.size:
            self._learners.restart(waiting, own_rng(self, self._lineage))
        done, outcome = stepped.done & ~self._finished, {}
        (ended,) = done.nonzero()
        if ended.size:
            names = self._spread(ended, self._seating.names(ended))
            outcome = _marked(done, is_success=stepped.won & done, forfeit=stepped.forfeited, opponents=names)
        if self._autoreset is not AutoresetMode.SAME_STEP:
            self._finished = done.copy()
        elif ended.size:
            last_mask = np.outer(done, np.arange(NUM_ACTIONS) == PASS).view(np.int8)
            outcome |= _marked(done, action_mask=last_mask, seat=self._learners.seats * done)
            last_seen = self._spread(ended, self._learners.observe_rows(ended))
            outcome = _marked(done, final_obs=last_seen, final_info=outcome)
            self._learners.restart(ended, own_rng(self, self._lineage))
        seen, infos = self._observe()
        return seen, stepped.rewards, done, np.zeros_like(done), infos | outcome

    def set_attr(self, name: str, values: Any) -> None:
        """Only `opponents` can be set. As in Gymnasium, a list of `num_envs` values has one for each env."""
        if name != "opponents":
            raise AttributeError(f"only opponents can be set, not {quoted(name)}")
        if isinstance(values, list | tuple) and len(values) == self.num_envs:
            if any(each != values[0] for each in values):
                raise InputError(
                    "the envs share their opponents; give set_opponents a pool, or a list by seat"
                )
            values = values[0]
        self.set_opponents(values)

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
        rng = own_rng(self, self._lineage)
        filled = (rng.integers(2**63) if each is None else each for each in seed)
        return np.array([whole_number("a seed", each, 0, MAX_SEED) for each in filled], np.uint64)

    def _spread(self, rows: Vector, values: Sequence[Any]) -> NDArray[np.object_]:
        """(num_envs,) these values in these rows, and None in the others."""
        spread = np.empty(self.num_envs, object)
        spread[rows] = np.fromiter(values, object, len(rows))
        return spread

    def _observe(self) -> tuple[Observation, Infos]:
        seen, every = self._learners.observe(), np.ones(self.num_envs, np.bool_)
        if self.render_mode == "human":
            self.render()
        return seen, _marked(every, action_mask=self.action_masks().view(np.int8), seat=self._learners.seats)


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    modes = {each.value.lower(): each for each in AutoresetMode}
    return mode if isinstance(mode, AutoresetMode) else modes[one_of("autoreset_mode", mode, modes)]


def _marked(present: Flags, **infos: Any) -> Infos:
    """Gymnasium pairs each key with `_key`, which says which envs have it."""
    return infos | {f"_{key}": present.copy() for key in infos}
