"""Where an environment's next match comes from: a seed's stream, fresh entropy, or a typed position."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from eights_env._game import Game
from eights_env._positions import seat_from_text
from eights_env._rules import Rules
from eights_env._support import InputError, quoted, suggestion


class Lineage:
    """Tells when a never-seeded environment has been copied, and so would deal what its original does."""

    def __init__(self, seeded: bool = False, copied: bool = False) -> None:
        self.seeded = seeded
        self._process = None if copied else os.getpid()  # a fork copies without pickling

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_process": None}

    def needs_entropy(self) -> bool:
        """True once in each such copy."""
        if self.seeded or self._process == os.getpid():
            return False
        self._process = os.getpid()
        return True


def own_rng(env: Any, lineage: Lineage) -> np.random.Generator:
    """The `np_random` of a Gymnasium env. One that the user assigned, which has the seed -1, is kept."""
    if lineage.needs_entropy() and env._np_random_seed != -1:
        env._np_random = None
    rng: np.random.Generator = env.np_random
    return rng


class Position:
    """A typed position, checked, from which an episode can start."""

    def __init__(self, text: object, rules: Rules) -> None:
        if not isinstance(text, str):
            raise InputError(f"a position must be text, as `to_text` gives, not {quoted(text)}")
        self._text, self._rules = text, rules
        if self.game(0).done:
            raise InputError("the position's match is over, so no episode can start from it")
        self.seat = seat_from_text(text)

    def game(self, seed: int) -> Game:
        """`seed` places the cards that the text leaves unsaid, and deals the hands to come."""
        return Game.from_text(self._text, self._rules, seed)


def position_option(options: Mapping[str, Any] | None, *others: str) -> Any:
    """The `position` among `reset`'s options, or None. Warns of any that is not among the `others` either."""
    if not options:
        return None
    if not isinstance(options, Mapping):
        raise InputError(f"options must be a dict, as in {{'position': text}}, not {quoted(options)}")
    if unknown := [name for name in options if name not in ("position", *others)]:
        hint = suggestion(unknown[0], ["position"])
        warnings.warn(f"reset has no use for the options {quoted(unknown)}{hint}", stacklevel=3)
    return options.get("position")


def positions_by_row(texts: object, rules: Rules, size: int) -> dict[int, Position]:
    """From one text for all rows, or a list with a text or None for each."""
    if texts is None:
        return {}
    if not isinstance(texts, list | tuple):
        return dict.fromkeys(range(size), Position(texts, rules))
    if len(texts) != size:
        raise InputError(f"position must be one text, or one for each of {size} envs, not {len(texts)}")
    return {row: Position(text, rules) for row, text in enumerate(texts) if text is not None}
