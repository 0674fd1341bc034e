"""OpenEnv: one seat in one match, played in text. It needs the `openenv` extra."""

import copy
import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

try:
    from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app
except ModuleNotFoundError as error:
    error.add_note('eights_env.openenv needs the openenv extra: pip install ".[openenv]"')
    raise

from gymnasium.error import ResetNeeded
from starlette.responses import JSONResponse

from eights_env import text
from eights_env._adapters.opponents import Opponents
from eights_env._adapters.single import CrazyEightsEnv
from eights_env._rules import Rules
from eights_env._support import InputError, hashed_seed, quoted, seed_or_random, whole_number
from eights_env.cards import PASS, action_text

__all__ = ["EightsAction", "EightsEnvironment", "EightsObservation", "make_app"]


class EightsAction(Action):  # type: ignore[misc]
    """A model's reply, which `text.parse` reads."""

    message: str


class EightsObservation(Observation):  # type: ignore[misc]
    """What to show the model next. `error` says why its last reply was refused, and the prompt says so too."""

    prompt: str
    legal_moves: list[str]
    error: str | None = None


class EightsEnvironment(Environment):  # type: ignore[misc]
    """An episode is a match, and a step is a real choice. After `retries` refused replies, another forfeits."""

    SUPPORTS_CONCURRENT_SESSIONS = True
    REQUIRES_SINGLE_THREAD_EXECUTOR = True  # a user's bot may share memory between its instances

    def __init__(
        self,
        rules: Rules | str | None = None,
        opponents: Opponents = "easy",
        reward: str = "win",
        retries: int = 2,
        seeds: Iterator[int] | None = None,
    ) -> None:
        """`seeds` are for the episodes that are reset without one."""
        super().__init__()
        self._env = CrazyEightsEnv(rules, copy.deepcopy(opponents), reward, skip_forced=True)
        self._retries, self._seeds = whole_number("retries", retries, 0, 10), seeds
        self._state, self._refused = State(), 0

    @property
    def state(self) -> Any:
        """The episode's id and its count of steps. It holds no card and no seed."""
        return self._state

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, **others: Any
    ) -> EightsObservation:
        if others:
            raise InputError(f"reset takes seed and episode_id; {quoted(min(others))} is not one of them")
        self._env.reset(seed=next(self._seeds) if seed is None and self._seeds else seed)
        self._state, self._refused = State(episode_id=episode_id), 0
        return self._observe()

    def step(self, action: EightsAction, timeout_s: float | None = None, **_: Any) -> EightsObservation:
        view, move, error = self._env.game.view(self._env.seat), PASS, None
        self._state.step_count += 1
        try:
            if not view.done:
                move = text.parse(action.message, view)
        except InputError as refusal:
            self._refused, error = self._refused + 1, str(refusal)
            if self._refused <= self._retries:
                return self._observe(f"\n\n{text.correction(error, view)}", reward=0.0, error=error)
            move = int(view.action_mask.argmin())  # an illegal move, which forfeits
        self._refused = 0
        reward, done = self._env.step(move)[1:3]
        return self._observe(reward=reward, done=done, error=error)

    def close(self) -> None:
        self._env.close()

    def _observe(self, addition: str = "", **fields: Any) -> EightsObservation:
        view = self._env.game.view(self._env.seat)
        legal = list(map(action_text, view.legal_actions))
        # The match ended before the first choice, and trainers take no reward from a reset.
        if view.done and not fields:
            legal, addition = ["pass"], "\nLegal moves: pass"
        return EightsObservation(prompt=text.prompt(view) + addition, legal_moves=legal, **fields)


def make_app(
    rules: Rules | str | None = None,
    opponents: Opponents = "easy",
    seed: int | None = None,
    *,
    reward: str = "win",
    retries: int = 2,
    sessions: int = 256,
) -> Any:
    """Return an ASGI app that plays up to `sessions` episodes at once. They share one series of deals from `seed`."""
    seeds = map(partial(hashed_seed, seed_or_random(seed), size=8), itertools.count())
    make = partial(EightsEnvironment, rules, opponents, reward, retries, seeds)
    make().close()  # so that a bad setting is refused now
    most = whole_number("sessions", sessions, 1, 100_000)
    app = create_fastapi_app(make, EightsAction, EightsObservation, most, env_name="crazy_eights")
    for refusal in InputError, ResetNeeded:  # over plain HTTP, each request gets a new environment
        app.add_exception_handler(refusal, lambda _, error: JSONResponse({"detail": str(error)}, 400))
    return app
