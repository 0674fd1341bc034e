"""Letting `wrapper.opponents = ...` reach the environment inside.

Python would keep the value on the wrapper, and training would go on against the old opponents without a word.
That is also what Stable-Baselines3's `set_attr` does to the `Monitor` around each env, and no hook tells the
env. So the libraries' base classes learn this one name, and only around an environment of ours.
"""

import sys
from collections.abc import Callable
from typing import Any

import gymnasium
from gymnasium.vector import VectorEnv

MARK = "has_opponents"  # in our metadata, which Gymnasium's vector envs take over from their envs


def forward_opponents(base: type[Any], deliver: Callable[[Any, Any], bool]) -> None:
    """`deliver(wrapper, opponents)` says whether it found an environment of ours to give them to."""

    def assign(self: Any, name: str, value: Any) -> None:
        if name == "opponents" and not (hasattr(type(self), name) or name in vars(self)):
            is_its_own = sys._getframe(1).f_locals.get("self") is self  # as in `self.opponents = []`
            if not is_its_own and deliver(self, value):
                return
        super(base, self).__setattr__(name, value)

    base.__setattr__ = assign  # type: ignore[assignment]


def _deliver(wrapper: Any, opponents: Any) -> bool:
    inner = wrapper.unwrapped
    if MARK not in inner.metadata:
        return False
    if hasattr(inner, "set_opponents"):
        inner.set_opponents(opponents)
    else:
        inner.call("set_opponents", opponents)
    return True


forward_opponents(gymnasium.Wrapper, _deliver)
forward_opponents(VectorEnv, _deliver)
