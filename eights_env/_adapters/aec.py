"""PettingZoo: every seat is the caller's. The two classes are `eights_env.env` and `eights_env.parallel_env`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray
from pettingzoo.utils.conversions import turn_based_aec_to_parallel_wrapper
from pettingzoo.utils.env import AECEnv, AECIterable

from eights_env._adapters.base import METADATA, NO_MATCH, MatchEnv, positions_in
from eights_env._adapters.observations import ObservationSpec, Parts
from eights_env._game import Game
from eights_env._rollout import Match
from eights_env._rules import Rules
from eights_env._support import InputError, flag, quoted
from eights_env.cards import NUM_ACTIONS, PASS


class CrazyEightsAEC(MatchEnv, AECEnv):  # type: ignore[misc]
    """A PettingZoo AEC environment, with one match an episode. docs/environments.md is its reference.

    rules: a `Rules` or a preset's name, with `fields` changed.
    reward: `win`, paid as the match ends, or `points`, paid after each hand.
    illegal: `raise` IllegalAction, or `forfeit` the match.
    render_mode: `ansi`, `human` or `rgb_array`. They show the mover's view, or all cards with `reveal`.
    observations: `int8`, or `float32` from 0 to 1.
    history: how many of its last events a seat also observes.
    observation_version: by default, the lowest that can express the rules.
    skip_forced: make every move that is the only legal one, for any seat.
    """

    metadata = METADATA | {"name": "crazy_eights_v0", "is_parallelizable": False}

    def __init__(
        self,
        rules: Rules | str | None = None,
        reward: str = "win",
        illegal: str = "raise",
        render_mode: str | None = None,
        *,
        reveal: bool = False,
        observations: str = "int8",
        history: int = 0,
        observation_version: int | None = None,
        skip_forced: bool = False,
        **fields: Any,
    ) -> None:
        self.rules = self._checked_rules(rules, fields)
        spec = ObservationSpec([self.rules], observation_version, observations, history)
        super().__init__(spec, reward, illegal, render_mode, reveal, skip_forced)
        self._seats = {f"player_{seat}": seat for seat in range(self.rules.players)}
        self.possible_agents, self.agents = list(self._seats), list[str]()
        self.observation_spaces = {
            agent: spaces.Dict(**spec.boxes(), action_mask=spaces.Box(0, 1, (NUM_ACTIONS,), np.int8))
            for agent in self._seats
        }
        self.action_spaces = {agent: spaces.Discrete[Any](NUM_ACTIONS) for agent in self._seats}
        self.state_space = spec.boxes(self.rules.players)["observation"]
        self._steps = 0  # counts steps and resets, so that `agent_iter` notices a loop that makes neither

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "spaces.Discrete[Any]":
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start `Game(rules, seed)`. Without a seed, take the next match that follows from the last seed.

        `options={"position": text}` starts from that position instead.
        """
        positions = positions_in(options, [self.rules], ["options"])  # PettingZoo's api_test passes that name
        rng, nobody = self._rng(seed), [None] * self.rules.players
        seed = int(rng.integers(2**63)) if seed is None else seed
        game = Game.from_text(positions[0], self.rules, seed) if positions else Game(self.rules, seed)
        if self._skips:
            (ahead := Match(game.copy(), nobody, nobody, range(len(nobody)))).play(skip_forced=True)
            game = game if ahead.game.results else ahead.game  # `reset` cannot pay, so that is left to `step`
        self._match = Match(game, nobody, nobody, range(len(nobody)))
        self._steps += 1
        self.agents = self.possible_agents.copy()
        self.agent_selection = self.agents[game.current]
        self.rewards, self._just_paid = dict.fromkeys(self.agents, 0.0), False
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._skip_agent_selection = None
        if self.render_mode == "human":
            self.render()

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        if not self._steps:
            raise ResetNeeded(NO_MATCH)
        return _CheckedIterable(self, max_iter)

    def last(self, observe: bool = True) -> Any:
        if not self.agents:
            raise ResetNeeded(NO_MATCH)
        agent = self.agent_selection
        parts = self._spec.observe(self._match.game, self._seats[agent]) if observe else None
        return parts, self._cumulative_rewards[agent], self.terminations[agent], False, self.infos[agent]

    def observe(self, agent: str) -> Parts:
        """Return what an agent observes. Off turn, its mask is all zero."""
        if agent not in self._seats:
            raise InputError(f"unknown agent {quoted(agent)}; there are {', '.join(self._seats)}")
        return self._spec.observe(self.game, self._seats[agent])

    def state(self) -> NDArray[Any]:
        """Return every seat's observation end to end, from seat 0 on. It is for critics only."""
        return np.concatenate([self.observe(agent)["observation"] for agent in self._seats])

    def step(self, action: int | str | None) -> None:
        if not self.agents:
            raise ResetNeeded(NO_MATCH)
        game, mover = self._match.game, self.agent_selection
        self._steps += 1
        if self.terminations[mover]:
            self._was_dead_step(action)
            return
        hands, forfeited = len(game._results), self._move(action)
        if self._skips:
            self._match.play(skip_forced=True)
        self._cumulative_rewards[mover], self.agent_selection = 0.0, self.agents[game.current]
        if (pays := len(game._results) > hands) or self._just_paid:
            self.rewards, self._just_paid = dict(zip(self.agents, self._take_rewards(), strict=True)), pays
            self._accumulate_rewards()
        if pays and game.done:
            self.terminations = dict.fromkeys(self.agents, True)
            self.infos = {
                agent: {"is_success": seat in game.winners, "forfeit": forfeited and agent == mover}
                for agent, seat in self._seats.items()
            }
        if self.render_mode == "human":
            self.render()

    def render(self) -> Any:
        return self._rendered(self.game, self.game.current, self.render_mode)

    def close(self) -> None:
        """Do nothing, since there is nothing to release."""


class _CheckedIterable(AECIterable):  # type: ignore[misc]
    """PettingZoo's iterable, except that a loop which never steps raises instead of running for ever."""

    def __iter__(self) -> Iterator[str]:
        for agent in super().__iter__():
            steps = self.env._steps
            yield agent
            if self.env._steps == steps:
                raise RuntimeError("each turn of a loop over agent_iter needs a call of step() or reset()")


class _FirstInfo(dict[str, Any]):
    """TorchRL makes a tensor of each of the `items()` of a first info, so those leave the text out."""

    def items(self) -> Any:
        return {key: self[key] for key in self if key != "active_agent"}.items()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.copy(),)


class CrazyEightsParallel(turn_based_aec_to_parallel_wrapper):  # type: ignore[misc]
    """`env` in PettingZoo's parallel form. Only the action of the infos' `active_agent` is used.

    pass_off_turn: the other agents' masks offer `pass`, for libraries that draw an action for every agent.
    """

    def __init__(
        self,
        rules: Rules | str | None = None,
        reward: str = "win",
        illegal: str = "raise",
        render_mode: str | None = None,
        *,
        reveal: bool = False,
        observations: str = "int8",
        history: int = 0,
        observation_version: int | None = None,
        skip_forced: bool = False,
        pass_off_turn: bool = False,
        **fields: Any,
    ) -> None:
        fields |= {"reveal": reveal, "observations": observations, "history": history}
        fields |= {"observation_version": observation_version, "skip_forced": skip_forced}
        super().__init__(CrazyEightsAEC(rules, reward, illegal, render_mode, **fields))
        self._passes = flag("pass_off_turn", pass_off_turn)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        observations, infos = super().reset(seed, options)
        mover = self.aec_env.agent_selection
        return self._offering(observations), {agent: _FirstInfo(active_agent=mover) for agent in infos}

    def step(self, actions: dict[str, Any]) -> tuple[Any, ...]:
        action_of_mover(self.aec_env, actions)
        observations, *outcome, infos = super().step(actions)
        infos = {agent: {"active_agent": None} | info for agent, info in infos.items()}
        return self._offering(observations), *outcome, infos

    def _offering(self, observations: dict[str, Parts]) -> dict[str, Parts]:
        if self._passes:
            for parts in observations.values():
                parts["action_mask"][PASS] |= not parts["action_mask"].any()
        return observations


def action_of_mover(env: CrazyEightsAEC, actions: object) -> Any:
    """Return the mover's action from a dict of actions by agent, or raise an error that says why there is none."""
    if env.game.done:
        raise ResetNeeded(NO_MATCH)
    if not isinstance(actions, Mapping):
        raise InputError(f"actions must be a dict by agent, not {quoted(actions)}")
    if env.agent_selection not in actions:
        raise InputError(f"actions has none for {env.agent_selection}, whose turn it is")
    return actions[env.agent_selection]
