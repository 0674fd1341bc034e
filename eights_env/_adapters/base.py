"""What the environments share: their settings, seeding, starting positions, illegal moves and rendering."""

import inspect
import os
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding

from eights_env import rendering
from eights_env._adapters.observations import ObservationSpec
from eights_env._engine.state import REWARDS
from eights_env._game import Game
from eights_env._illegal import IllegalAction
from eights_env._rollout import Match
from eights_env._rules import FIELDS, Rules, as_rules
from eights_env._support import InputError, flag, one_of, quoted, seed_or_random, suggestion
from eights_env.cards import SUITS, parse_action
from eights_env.rendering._text import SYMBOLS

METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}
NO_MATCH = "no match is in progress: call reset() first"


class BaseEnv:
    """Checks and keeps the settings, which docs/environments.md describes, and owns the stream of seeds."""

    _np_random: np.random.Generator | None = None  # these two are Gymnasium's
    _np_random_seed: int | None = None
    _seeded = False
    _process: int | None = None  # in which the generator was last used; a fork copies without pickling

    def __init__(
        self,
        spec: ObservationSpec,
        reward: str,
        illegal: str,
        render_mode: str | None,
        reveal: bool,
        skip_forced: bool,
    ) -> None:
        self._spec, self._reward = spec, one_of("reward", reward, REWARDS)
        self._forfeits = one_of("illegal", illegal, ("raise", "forfeit")) == "forfeit"
        modes = METADATA["render_modes"]
        self.render_mode = None if render_mode is None else one_of("render_mode", render_mode, modes)
        self._reveal, self._skips = flag("reveal", reveal), flag("skip_forced", skip_forced)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_process": None}

    def _checked_rules(self, rules: Rules | str | None, fields: dict[str, Any]) -> Rules:
        """Return the rules with `fields` changed. A misspelt setting lands among those, and is named here."""
        for name in (name for name in fields if name not in FIELDS):
            if name == "frameskip":  # TorchRL offers it, and tries again without it after just this error
                raise TypeError("got an unexpected keyword argument 'frameskip'")
            *settings, _ = inspect.signature(type(self)).parameters
            hint = " (give it to reset)" if name == "seed" else suggestion(name, (*settings, *FIELDS))
            raise InputError(
                f"unknown rule or setting {quoted(name)}{hint}; the settings are {', '.join(settings)}, "
                f"and the rules are {', '.join(FIELDS)}"
            )
        return as_rules(rules, **fields)

    def _rng(self, seed: int | None = None) -> np.random.Generator:
        """Return the generator, after seeding it if a seed is given. Each copy of an unseeded env gets its own."""
        is_kept = self._seeded or self._process == os.getpid() or self._np_random_seed == -1  # -1: assigned
        if seed is not None or self._np_random is None or not is_kept:
            checked = None if seed is None else seed_or_random(seed)
            self._np_random, self._np_random_seed = seeding.np_random(checked)
            self._seeded, self._process = seed is not None, os.getpid()
        return self._np_random

    def _rendered(self, game: Game, seat: int, mode: str | None) -> Any:
        """Return text or a picture, or print. Only the seat's own cards show, unless `reveal` is set."""
        shown = game if self._reveal else game.view(seat)
        if mode == "human":
            text = rendering.ansi(shown, color=sys.stdout.isatty()) + "\n"
            try:
                print(text)
            except UnicodeEncodeError:  # as in a pipe on Windows
                print(text.translate(str.maketrans(SYMBOLS, SUITS)))
            return None
        return mode and (rendering.ansi(shown) if mode == "ansi" else rendering.rgb_array(shown))


class MatchEnv(BaseEnv):
    """An environment that holds one match."""

    _match: Match

    @property
    def game(self) -> Game:
        """The match, with every card. Step the environment, not this."""
        if not hasattr(self, "_match"):
            raise ResetNeeded(NO_MATCH)
        return self._match.game

    def _move(self, action: Any) -> bool:
        """Take the caller's action, and return whether it forfeited."""
        match, forfeited = self._match, False
        try:
            match.game.step(action)
        except IllegalAction:
            if not self._forfeits:
                raise
            parse_action(action)  # a value outside the action space is a bug, and raises
            match.game.forfeit()
            forfeited = True
        match.collect_rewards()
        return forfeited

    def _take_rewards(self) -> list[float]:
        """Return what each seat has been paid since the last call."""
        paid: list[float] = self._match.rewards[REWARDS.index(self._reward)].tolist()
        self._match.rewards.fill(0)
        return paid


def positions_in(options: object, rules: Sequence[Rules], others: Iterable[str] = ()) -> dict[int, str]:
    """Return, by env, the checked positions in `reset`'s options. `rules` has an entry for each env.

    The option is one text for all, or a list with a text or None for each. Any option but `others` gets a warning.
    """
    options = options or {}
    if not isinstance(options, Mapping):
        raise InputError(f"options must be a dict, as in {{'position': text}}, not {quoted(options)}")
    if unknown := [name for name in options if name not in ("position", *others)]:
        hint = suggestion(unknown[0], ["position"])
        warnings.warn(f"reset has no use for the options {quoted(unknown)}{hint}", stacklevel=3)
    given = options.get("position")
    texts: Sequence[Any] = given if isinstance(given, list | tuple) else [given] * len(rules)
    if len(texts) != len(rules):
        raise InputError(f"position must be one text, or one for each of {len(rules)} envs, not {len(texts)}")
    positions = {env: text for env, text in enumerate(texts) if text is not None}
    for env, text in positions.items():
        if not isinstance(text, str):
            raise InputError(f"a position must be text, as `to_text` gives, not {quoted(text)}")
        if Game.from_text(text, rules[env], seed=0).done:
            raise InputError("the position's match is over, so no episode can start from it")
    return positions


def calling_wrappers(env: object) -> list[Any]:
    """Return the Gymnasium wrappers through which `env` is now being called. No hook tells an env of them."""
    wrappers, frame = [], sys._getframe(1)
    while isinstance(owner := frame.f_locals.get("self"), gymnasium.Env | gymnasium.vector.VectorEnv):
        if owner.unwrapped is not env or frame.f_back is None:
            break
        wrappers.append(owner)
        frame = frame.f_back
    return wrappers
