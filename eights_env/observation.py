"""The layout of an observation: one int8 vector, of one size for all tables.

Per-seat parts start with the observer and go leftwards; absent seats are zero. Large numbers are written as
octal digits, most significant first, which keeps them exact and small enough for a network's input.
docs/observation.md says what each part means. The constants are those of version 1; `layout` has every version's.
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eights_env._rules import OPTIONS, Rules, oldest_spelling
from eights_env._support import InputError, one_of, quoted, setting
from eights_env.cards import NUM_ACTIONS

__all__ = [
    "DTYPE",
    "HIGH",
    "OBSERVATION_VERSION",
    "SIZE",
    "SLICES",
    "layout",
    "layout_for",
    "read",
    "read_rules",
    "scaled",
]

OBSERVATION_VERSION = 1
DTYPE = np.int8
ALTERED = (
    "these observations have been altered, as by VecNormalize: they must be as the environment gives them, "
    "in int8 or float32 (to scale only rewards, use VecNormalize(norm_obs=False))"
)


class _Part(NamedTuple):
    shape: tuple[int, ...]
    high: int
    digits: int = 1


_NUMBER = _Part((), 7, digits=6)
_FLAG = _Part((), 1)
_TABLE_PARTS = {
    "hand": _Part((52,), 2),
    "discards": _Part((52,), 2),
    "held": _Part((52,), 2),
    "holder": _Part((52,), 7),
    "top_rank": _Part((13,), 1),
    "top_suit": _Part((4,), 1),
    "suit": _Part((4,), 1),
    "hand_sizes": _Part((8,), 104),
    "fresh": _Part((8,), 104),
    "bluffs": _Part((8,), 7),
    "suit_room": _Part((8, 4), 104),
    "rank_room": _Part((8, 13), 7),
    "scores": _Part((8,), 7, digits=6),
    "stock_size": _Part((), 104),
    "current": _Part((), 7),
    "dealer": _Part((), 7),
    "reversed": _FLAG,
    "naming": _FLAG,
    "penalty": _Part((), 104),
    "drawn": _Part((), 104),
    "fitted": _FLAG,
    "called": _FLAG,
    "passes": _Part((), 8),
    "reshuffles": _Part((), 7),
    "done": _FLAG,
    "moves_left": _NUMBER,
    "hands_left": _NUMBER,
}


def _place_values(digits: int) -> NDArray[np.int32]:
    return 8 ** np.arange(digits - 1, -1, -1, dtype=np.int32)


class Layout:
    """One version: the table, then each version's options in turn. So it starts with every earlier version."""

    def __init__(self, version: int) -> None:
        self.version, self.parts = version, dict(_TABLE_PARTS)
        for name, option in sorted(OPTIONS.items(), key=lambda item: item[1].since):
            if option.since <= version:
                values = option.values
                self.parts[name] = _Part(
                    values.shape, values.high if values.digits == 1 else 7, values.digits
                )
        widths = [math.prod(part.shape) * part.digits for part in self.parts.values()]
        self.size = sum(widths)
        self.slices = {
            name: slice(sum(widths[:at]), sum(widths[: at + 1])) for at, name in enumerate(self.parts)
        }
        # (size,) int8: the most that each entry can be. The least is 0.
        self.high = np.repeat([part.high for part in self.parts.values()], widths).astype(DTYPE)
        self.high.flags.writeable = False

    def lacks(self, rules: Rules) -> list[str]:
        """Return the settings of these rules that this version has no place for."""
        fields = oldest_spelling(rules).to_dict()
        later = {name: value for name, value in fields.items() if name not in self.parts}
        return [setting(name, value) for name, value in later.items() if value != OPTIONS[name].default]

    def check(self, rules: Rules, reader: str) -> None:
        """Refuse, in the reader's name, rules that this version cannot express."""
        if self.version < (needed := layout_for(rules).version):
            raise InputError(
                f"{reader} knows only observation version {self.version}, but rules with "
                f"{' '.join(self.lacks(rules))} need version {needed}"
            )

    def converted(self, obs: NDArray[np.int8], reader: str) -> NDArray[np.int8]:
        """Return observations (..., any version's size) in this version. Refuse rules that it cannot express."""
        width = obs.shape[-1]
        if width == self.size:
            return obs
        if width < self.size:  # what a version lacks is at its default
            wider = np.empty((*obs.shape[:-1], self.size), DTYPE)
            wider[..., :width], wider[..., width:] = obs, _DEFAULTS[width : self.size]
            return wider
        later = (obs[..., self.size :] != _DEFAULTS[self.size : width]).any(axis=-1)
        if later.any():
            self.check(read_rules(obs[later][0]), reader)
        return obs[..., : self.size].copy()

    def blank(self, rules: Rules) -> NDArray[np.int8]:
        """Return (size,) int8: an observation with only the rules filled in."""
        blank, rules = np.zeros(self.size, DTYPE), oldest_spelling(rules)
        for name in OPTIONS.keys() & self.parts:
            code, digits = OPTIONS[name].values.encode(getattr(rules, name)), self.parts[name].digits
            blank[self.slices[name]] = code if digits == 1 else code // _place_values(digits) % 8
        return blank


_LAYOUTS = {version: Layout(version) for version in sorted({option.since for option in OPTIONS.values()})}
_BY_SHAPE: dict[tuple[int, ...], Layout] = {(each.size,): each for each in _LAYOUTS.values()}
NEWEST = _LAYOUTS[max(_LAYOUTS)]
SIZES = tuple(each.size for each in _LAYOUTS.values())
_DEFAULTS = NEWEST.blank(Rules())
SIZE, HIGH = _LAYOUTS[1].size, _LAYOUTS[1].high
SLICES: Mapping[str, slice] = MappingProxyType(_LAYOUTS[1].slices)
RULES_PART = slice(SLICES["players"].start, None)  # in every version


def layout(version: object) -> Layout:
    """Return a version's layout, whose `size`, `slices` and `high` are what SIZE, SLICES and HIGH are to version 1."""
    if isinstance(version, int | np.integer) and not isinstance(version, bool) and version in _LAYOUTS:
        return _LAYOUTS[int(version)]
    raise InputError(f"observation version {quoted(version)} is unknown; the newest here is {NEWEST.version}")


@lru_cache(maxsize=256)
def layout_for(rules: Rules) -> Layout:
    """Return the layout of the lowest version that can express these rules."""
    return next(each for each in _LAYOUTS.values() if not each.lacks(rules))


def requested_layout(rules: Rules, version: int | None) -> Layout:
    """Return the layout that an `observation_version` setting asks for. None asks for the lowest that will do."""
    if version is None:
        return layout_for(rules)
    chosen = layout(version)
    if lacking := " ".join(chosen.lacks(rules)):
        needed = layout_for(rules).version
        raise InputError(f"observation_version must be {needed} for rules with {lacking}, not {version}")
    return chosen


def _layout_of(observations: NDArray[Any]) -> Layout:
    if found := _BY_SHAPE.get(observations.shape[-1:]):
        return found
    shapes = " or ".join(f"(..., {size})" for (size,) in _BY_SHAPE)
    raise InputError(f"observations must have shape {shapes}, not {observations.shape}")


def read(observations: NDArray[Any], name: str) -> NDArray[np.int32]:
    """Return one part of observations (..., SIZE), as int32 in its natural shape and with digits made numbers."""
    found = _layout_of(observations)
    if name not in found.parts:
        name = one_of("the part", name, found.parts)
    part = found.parts[name]
    values = observations[..., found.slices[name]].astype(np.int32)
    if part.digits == 1:
        return values.reshape(observations.shape[:-1] + part.shape)
    return values.reshape(*observations.shape[:-1], *part.shape, part.digits) @ _place_values(part.digits)


def scaled(observations: NDArray[np.int8]) -> NDArray[np.float32]:
    """Return observations (..., SIZE) divided by HIGH, so from 0 to 1, as `observations="float32"` gives them."""
    return np.divide(observations, _layout_of(observations).high, dtype=np.float32)


def checked_masks(observations: ArrayLike, masks: ArrayLike) -> tuple[NDArray[Any], NDArray[np.int8]]:
    """Return the observations with only their shape checked, and the masks as contiguous int8."""
    obs, legal = np.asarray(observations), np.asarray(masks)
    if obs.ndim != 2 or obs.shape[1] not in SIZES or legal.shape != (len(obs), NUM_ACTIONS):
        raise InputError(
            f"observations and masks must have shapes (n, {' or '.join(map(str, SIZES))}) and "
            f"(n, {NUM_ACTIONS}), not {obs.shape} and {legal.shape}"
        )
    return obs, np.require(legal if legal.dtype == DTYPE else legal != 0, DTYPE, ("C", "W"))


def checked_batch(observations: ArrayLike, masks: ArrayLike) -> tuple[NDArray[np.int8], NDArray[np.int8]]:
    """Return both as contiguous int8, fit for compiled code. Observations that `scaled` made are scaled back."""
    obs, legal = checked_masks(observations, masks)
    high = _layout_of(obs).high
    if obs.dtype != DTYPE:
        # Unscaled, the number of players is above 1.
        exact = obs * high.astype(np.float32) if obs.max(initial=0) <= 1 else obs.astype(np.float32)
        whole = np.rint(exact).clip(-1, 127)
        if not np.abs(exact - whole).max(initial=0) < 1e-3:  # NaN fails too
            raise InputError(ALTERED)
        obs = whole.astype(DTYPE)
    if np.count_nonzero(obs.view(np.uint8).max(axis=0, initial=0) > high.view(np.uint8)):
        raise InputError(ALTERED)
    return np.require(obs, DTYPE, ("C", "W")), legal


def read_rules(observation: NDArray[Any]) -> Rules:
    """Return the rules under which one observation (SIZE,) was made."""
    names = OPTIONS.keys() & _layout_of(observation).parts
    return Rules(**{name: OPTIONS[name].values.decode(read(observation, name).tolist()) for name in names})
