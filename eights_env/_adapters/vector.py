"""Gymnasium: one seat in each of many matches."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from numpy.typing import ArrayLike, NDArray

from eights_env._adapters.base import METADATA, NO_MATCH, BaseEnv, calling_wrappers, positions_in
from eights_env._adapters.learners import Learners
from eights_env._adapters.observations import Observation, ObservationSpec, Parts
from eights_env._adapters.opponents import HasOpponents, Opponent, Opponents, Seeds, Vector, cumulative_shares
from eights_env._batch import MAX_SIZE
from eights_env._engine.state import FORFEIT
from eights_env._illegal import refusal
from eights_env._rules import Rules
from eights_env._support import (
    InputError,
    hashed_seed,
    one_of,
    quoted,
    seed_or_random,
    whole_number,
    whole_numbers,
)
from eights_env.cards import NUM_ACTIONS, PASS

Flags = NDArray[np.bool_]
Infos = dict[str, Any]
RuleSets = Rules | str | Mapping[Any, float] | None

_MODES = {mode.value.lower(): mode for mode in AutoresetMode}
_MISCOUNTS = gymnasium.__version__.startswith(("1.2.", "1.3."))
_SEAT_CYCLE = 840  # every number of players divides it


class CrazyEightsVectorEnv(HasOpponents, BaseEnv, VectorEnv[Any, Any, Any]):
    """What `gymnasium.make_vec` gives. By default, the step after a match ends only starts the next."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        rules: RuleSets = None,
        opponents: Opponents = "easy",
        reward: str = "win",
        illegal: str = "forfeit",
        render_mode: str | None = None,
        *,
        reveal: bool = False,
        observations: str = "float32",
        history: int = 0,
        observation_version: int | None = None,
        skip_forced: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **fields: Any,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_SIZE)
        counts = self._envs_by_rules(rules, fields)
        self.rules = counts if isinstance(rules, Mapping) else next(iter(counts))
        self._rule_sets = list(counts)
        spec = ObservationSpec(counts, observation_version, observations, history)
        super().__init__(spec, reward, illegal, render_mode, reveal, skip_forced)
        named = getattr(autoreset_mode, "value", autoreset_mode)
        self._mode = _MODES[one_of("autoreset_mode", named, _MODES)]
        self.metadata = self.metadata | {"autoreset_mode": self._mode}
        self.single_observation_space = spec.one_seat_space()
        self.single_action_space = gymnasium.spaces.Discrete(NUM_ACTIONS)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        spans = zip(counts, pairwise(np.cumsum([0, *counts.values()]).tolist()), strict=True)
        self._groups = [Learners(own, slice(*span), spec, self._reward, self._skips) for own, span in spans]
        self._every, self._finished = np.ones(self.num_envs, np.bool_), np.zeros(self.num_envs, np.bool_)
        self._over = self._finished  # also matches that ended before their learner's first turn
        self._masks: Flags | None = None  # None until a reset, and after an opponent has raised
        self.set_opponents(opponents)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Infos]:
        """Start new matches from one seed, or from a seed or None for each env.

        The option `reset_mask` resets only some envs. `position` is a text for all, or a text or None for each.
        """
        wrappers = calling_wrappers(self) if _MISCOUNTS and self._mode is AutoresetMode.SAME_STEP else []
        if any(isinstance(each, RecordEpisodeStatistics) for each in wrappers):
            raise InputError(
                "before Gymnasium 1.4, RecordEpisodeStatistics drops a step of each later episode under "
                "SameStep: use the default autoreset_mode, or upgrade Gymnasium"
            )
        rules = [group.batch.rules for group in self._groups for _ in range(group.batch.size)]
        positions, chosen = positions_in(options, rules, ["reset_mask"]), self._every
        if (given := (options or {}).get("reset_mask")) is not None:
            if (chosen := np.asarray(given)).dtype != np.bool_ or chosen.shape != (self.num_envs,):
                found = f"{chosen.dtype} {chosen.shape}"
                raise InputError(f"reset_mask must be {self.num_envs} flags, not {found}")
            self._legal()
        seeds = None if seed is None else self._env_seeds(seed)
        if seeds is not None and np.ravel(np.array(seed, object))[0] is not None:
            self._rng(int(seeds[0]))
        for player in self._lineup.players if given is None else ():
            player.is_started = False
        self._deal(chosen, seeds, positions)
        self._finished = self._finished & ~chosen
        return self._observe()

    def step(self, actions: ArrayLike) -> tuple[Observation, NDArray[np.float64], Flags, Flags, Infos]:
        waiting, masks = self._finished, self._legal()
        if self._mode is AutoresetMode.DISABLED and waiting.any():
            raise ResetNeeded(f"env {waiting.argmax()}'s match is over: reset it with the option reset_mask")
        actions = whole_numbers("actions", actions, -1, NUM_ACTIONS - 1, self.num_envs)
        actions = whole_numbers("actions", np.where(waiting, PASS, actions), 0, NUM_ACTIONS - 1)
        illegal = ~masks[np.arange(self.num_envs), actions]
        if not self._forfeits and illegal[env := int(illegal.argmax())]:
            legal = sum(1 << action for action in masks[env].nonzero()[0].tolist())
            raise refusal(int(actions[env]), int(self._seats()[env]), legal, f"env {env}: ")

        # A match that ended before its learner's first turn is over already, and its step delivers the outcome.
        illegal &= ~self._over
        actions[illegal], self._masks = FORFEIT, None
        stepped = (group.step(actions[group.envs]) for group in self._groups)
        rewards, over, won = map(_joined, zip(*stepped, strict=True))
        done, outcome = over & ~waiting, {}
        if done.any():
            names = [each for group, rows in self._rows(done) for each in group.opponents(rows)]
            outcome = _marked(done, is_success=won & done, forfeit=illegal, opponents=_spread(done, names))
        if self._mode is not AutoresetMode.SAME_STEP:
            self._deal(waiting)
            self._finished = done.copy()
        elif outcome:
            outcome = self._final_infos(done, outcome)
            self._deal(done)
        observations, infos = self._observe()
        return observations, rewards, done, np.zeros_like(done), infos | outcome

    def set_attr(self, name: str, values: Any) -> None:
        """Set `opponents`. As in Gymnasium, a list of `num_envs` values has one for each env."""
        if name != "opponents":
            raise AttributeError(f"only opponents can be set, not {quoted(name)}")
        if isinstance(values, list | tuple) and len(values) == self.num_envs:
            if any(each != values[0] for each in values):
                raise InputError("the envs share their opponents: give a pool, or a list by seat")
            values = values[0]
        self.set_opponents(values)

    def action_masks(self) -> Flags:
        """Return (num_envs, 59) the legal actions. Where the match is over, that is `pass` alone."""
        return self._legal().copy()

    def render(self) -> tuple[Any, ...] | None:
        frames = tuple(self._frame(env, self.render_mode) for env in range(self.num_envs))
        return None if frames[0] is None else frames

    def _envs_by_rules(self, rules: RuleSets, fields: dict[str, Any]) -> dict[Rules, int]:
        """Return how many envs play each rule set, which is its share to the nearest env."""
        if not isinstance(rules, Mapping):
            return {self._checked_rules(rules, fields): self.num_envs}
        edges = np.rint(cumulative_shares(rules.values(), "rule set") * self.num_envs).astype(int)
        counts = Counter[Rules]()
        for (name, weight), count in zip(rules.items(), np.diff(edges, prepend=0).tolist(), strict=True):
            counts[self._checked_rules(name, fields)] += count
            if weight and not count:
                raise InputError(f"{self.num_envs:,} envs are too few to give {quoted(name)} one")
        return dict(+counts)

    def _players(self) -> list[Opponent]:
        return [player for group in self._groups for player in group.players] + self._lineup.players

    def _env_seeds(self, seed: Any) -> Seeds:
        """Return (num_envs,) seeds. One seed goes to env 0, and the rest run on from its hash, taking seats in turn."""
        seed = seed.tolist() if isinstance(seed, np.ndarray) else seed
        if not isinstance(seed, list | tuple | range):
            seed = seed_or_random(seed)
            start = hashed_seed(seed, "envs", size=6) * _SEAT_CYCLE + seed % _SEAT_CYCLE
            return np.array([seed, *range(start + 1, start + self.num_envs)], np.uint64)
        if len(seed) != self.num_envs:
            raise InputError(f"give one seed, or one for each of {self.num_envs} envs, not {len(seed)}")
        filled = (self._rng().integers(2**63) if each is None else each for each in seed)
        return np.array(list(map(seed_or_random, filled)), np.uint64)

    def _legal(self) -> Flags:
        if self._masks is None:
            raise ResetNeeded(NO_MATCH)
        return self._masks

    def _seats(self) -> Vector:
        return np.concatenate([group.seats for group in self._groups])

    def _rows(self, chosen: Flags) -> Iterator[tuple[Learners, Vector]]:
        """Yield each group that has any of the chosen envs, with their rows in it."""
        return ((group, rows) for group in self._groups if (rows := chosen[group.envs].nonzero()[0]).size)

    def _deal(self, chosen: Flags, seeds: Seeds | None = None, positions: Mapping[int, str] = {}) -> None:
        self._apply_edits()
        self._masks = None
        for group, rows in self._rows(chosen):
            group.deal(rows, self._lineup, self._rng(), seeds, positions)

    def _parts(self, chosen: Flags) -> Parts:
        parts = [group.observe(rows) for group, rows in self._rows(chosen)]
        return {key: _joined([each[key] for each in parts]) for key in parts[0]}

    def _observe(self) -> tuple[Observation, Infos]:
        parts = self._parts(self._every)
        self._over = _joined([group.batch.done for group in self._groups])
        parts["action_mask"][:, PASS] |= self._over
        self._masks = parts["action_mask"].view(np.bool_).copy()
        if self.render_mode == "human":
            self.render()
        infos = _marked(self._every, action_mask=parts["action_mask"], seat=self._seats())
        return self._spec.one_seat(parts), infos

    def _final_infos(self, done: Flags, outcome: Infos) -> Infos:
        """Return what SameStep reports of the matches that have ended, before new ones replace them."""
        masks, last = np.zeros((self.num_envs, NUM_ACTIONS), np.int8), self._spec.one_seat(self._parts(done))
        masks[done, PASS] = 1
        outcome |= _marked(done, action_mask=masks, seat=self._seats() * done)
        if isinstance(last, dict):
            last = np.array([dict(zip(last, row, strict=True)) for row in zip(*last.values(), strict=True)])
        return _marked(done, final_obs=_spread(done, last), final_info=outcome)

    def _frame(self, env: int, mode: str | None) -> Any:
        self._legal()
        group = next(group for group in self._groups if env < group.envs.stop)
        row = env - group.envs.start
        return self._rendered(group.batch.game(row), int(group.seats[row]), mode)


def _joined(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _spread(chosen: Flags, values: Any) -> NDArray[np.object_]:
    """Return (num_envs,) these values in the chosen envs, and None in the others."""
    spread = np.empty(len(chosen), object)
    spread[chosen] = np.fromiter(values, object, len(values))
    return spread


def _marked(present: Flags, **infos: Any) -> Infos:
    """Pair each key with `_key`, which in Gymnasium says which envs have it."""
    return infos | {f"_{key}": present.copy() for key in infos}
