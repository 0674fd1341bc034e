"""PettingZoo: every seat is the caller's."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import AECEnv
from pettingzoo.utils.conversions import turn_based_aec_to_parallel_wrapper

from eights_env import observation
from eights_env._adapters import common
from eights_env._adapters.senses import Senses
from eights_env._adapters.starts import Lineage, Position, position_option
from eights_env._engine import compiled
from eights_env._engine.state import REWARDS
from eights_env._game import Game
from eights_env._rules import Rules
from eights_env._support import InputError, flag, one_of, quoted, seed_or_random
from eights_env.cards import NUM_ACTIONS, PASS
from eights_env.history import from_view


class CrazyEightsAEC(AECEnv):  # type: ignore[misc]
    """One match an episode. Made by `eights_env.env`."""

    metadata = common.metadata(name="crazy_eights_v0", is_parallelizable=False)

    def __init__(
        self,
        rules: Rules,
        reward: str,
        illegal: str,
        render_mode: str | None,
        reveal: bool,
        senses: Senses,
        skip_forced: bool,
    ) -> None:
        self.rules, self._senses, self._skips = rules, senses, flag("skip_forced", skip_forced)
        self.render_mode, self._reveal = common.checked_rendering(render_mode, reveal)
        self._reward, self._forfeits = one_of("reward", reward, REWARDS), common.forfeits(illegal)
        self.possible_agents = [f"player_{seat}" for seat in range(rules.players)]
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {
            agent: spaces.Dict(**senses.boxes(), action_mask=spaces.Box(0, 1, (NUM_ACTIONS,), np.int8))
            for agent in self.possible_agents
        }
        self.action_spaces = {agent: common.action_space() for agent in self.possible_agents}
        self.state_space = senses.box(rules.players)
        self._seeds, self._lineage = np.random.default_rng(), Lineage()
        self._steps = 0  # counts steps and resets, so that `agent_iter` notices a loop that makes neither
        self._game: Game | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_senses" not in state:  # release 1.0 pickled it, and did not note whether it was seeded
            self._senses, self._skips = Senses(observation.layout(1), "int8", 0), False
            self._lineage, self._steps = Lineage(seeded=state["_game"] is not None, copied=True), 0
        self.__dict__.update(state)

    @property
    def game(self) -> Game:
        """The match, with every card. Step the environment, not this."""
        if self._game is None:
            raise common.reset_needed()
        return self._game

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "spaces.Discrete[Any]":
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start `Game(rules, seed)`. Without a seed, take the next match that follows from the last seed.

        `options={"position": text}` starts from that position instead.
        """
        text = position_option(options, "options")  # PettingZoo's api_test passes that name
        position = None if text is None else Position(text, self.rules)
        if seed is None:
            if self._lineage.needs_entropy():
                self._seeds = np.random.default_rng()
            seed = int(self._seeds.integers(2**63))
        else:
            self._seeds = np.random.default_rng(seed_or_random(seed))
            self._lineage.seeded = True
        self._game = position.game(seed) if position else Game(self.rules, seed)
        if self._skips:
            self._game = _past_forced_opening(self._game)
        self._steps += 1
        self.agents = self.possible_agents.copy()
        self.agent_selection = self.agents[self._game.current]
        self.rewards, self._just_paid = dict.fromkeys(self.agents, 0.0), False
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._skip_agent_selection = None
        if self.render_mode == "human":
            self.render()

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        if self._game is None:
            raise common.reset_needed()
        return _Turns(self, max_iter)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            raise common.reset_needed()
        agent = self.agent_selection
        seen = self.observe(agent) if observe else None
        return seen, self._cumulative_rewards[agent], self.terminations[agent], False, self.infos[agent]

    def observe(self, agent: str) -> dict[str, NDArray[Any]]:
        """Off turn, the mask is all zero."""
        game, seat = self.game, self._seats.get(agent)
        if seat is None:
            raise InputError(f"unknown agent {quoted(agent)}; there are {', '.join(self._seats)}")
        # Straight from the engine: making a View would take a third of each step.
        seen, mask = np.empty(self._senses.layout.size, np.int8), np.empty(NUM_ACTIONS, np.int8)
        compiled.observe_once(game._state, game._packed, seat, seen, mask)
        parts = {"observation": self._senses.vector(seen), "action_mask": mask}
        if self._senses.history:
            parts["history"] = from_view(game.view(seat), self._senses.history)
        return parts

    def state(self) -> NDArray[Any]:
        """(players * the layout's size,) every seat's observation, from seat 0 on. For critics only."""
        return np.concatenate([self.observe(agent)["observation"] for agent in self._seats])

    def step(self, action: int | str | None) -> None:
        game = self._game
        if game is None or not self.agents:
            raise common.reset_needed()
        mover = self.agent_selection
        if self.terminations[mover]:
            self._was_dead_step(action)
            self._steps += 1
            return
        forfeited = common.step_or_forfeit(game, action, self._forfeits)
        self._steps += 1
        self._cumulative_rewards[mover] = 0.0
        paid = [] if game._paid is None else [game.rewards(self._reward)]
        while self._skips and len(game.legal_actions) == 1:
            game.step(game.legal_actions[0])
            if game._paid is not None:
                paid.append(game.rewards(self._reward))
        self.agent_selection = self.agents[game.current]
        if paid:
            self._settle_hands(game, paid, mover if forfeited else None)
        elif self._just_paid:
            self.rewards, self._just_paid = dict.fromkeys(self.agents, 0.0), False
        if self.render_mode == "human":
            self.render()

    def _settle_hands(self, game: Game, paid: list[tuple[float, ...]], forfeiter: str | None) -> None:
        totals = map(sum, zip(*paid, strict=True))
        self.rewards, self._just_paid = dict(zip(self.agents, totals, strict=True)), True
        self._accumulate_rewards()
        if game.done:
            self.terminations = dict.fromkeys(self.agents, True)
            self.infos = {
                agent: {"is_success": seat in game.winners, "forfeit": agent == forfeiter}
                for agent, seat in self._seats.items()
            }

    def render(self) -> Any:
        return common.render(self.render_mode, self.game, self.game.current, self._reveal)

    def close(self) -> None:
        """There is nothing to release."""


def _past_forced_opening(game: Game) -> Game:
    """`reset` cannot pay, so a forced move that ends a hand is left for `step`."""
    while len(game.legal_actions) == 1:
        after = game.copy()
        after.step(game.legal_actions[0])
        if after.results:
            break
        game = after
    return game


class _Turns:
    """Whose turn it is, again and again. Each loop over it starts afresh, as in PettingZoo."""

    def __init__(self, env: CrazyEightsAEC, most: int) -> None:
        self._env, self._most = env, most

    def __iter__(self) -> Iterator[str]:
        env, steps = self._env, -1
        for _ in range(int(min(self._most, 2**63))):
            if not env.agents:
                return
            if env._steps == steps:
                raise RuntimeError("each turn of a loop over agent_iter needs a call of step() or reset()")
            steps = env._steps
            yield env.agent_selection


class _FirstInfo(dict[str, Any]):
    """TorchRL makes a tensor of each of the `items()` of a first info, so those leave the text out."""

    def items(self) -> Any:
        return {key: self[key] for key in self if key != "active_agent"}.items()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.copy(),)


class CrazyEightsParallel(turn_based_aec_to_parallel_wrapper):  # type: ignore[misc]
    """PettingZoo's conversion, except that every info names the active agent, and none changes later."""

    _passes = False  # for those that release 1.0 pickled

    def __init__(self, aec_env: CrazyEightsAEC, pass_off_turn: bool) -> None:
        super().__init__(aec_env)
        self._passes = flag("pass_off_turn", pass_off_turn)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        observations, infos = super().reset(seed, options)
        mover = self.aec_env.agent_selection
        return self._offering(observations), {agent: _FirstInfo(active_agent=mover) for agent in infos}

    def step(self, actions: dict[str, Any]) -> tuple[Any, ...]:
        if not self.aec_env.agents:
            raise common.reset_needed()
        if not isinstance(actions, Mapping):
            raise InputError(f"actions must be a dict by agent, not {quoted(actions)}")
        if self.aec_env.agent_selection not in actions:
            raise InputError(f"actions has none for {self.aec_env.agent_selection}, whose turn it is")
        observations, *outcome, infos = super().step(actions)
        infos = {agent: {"active_agent": None} | info for agent, info in infos.items()}
        return self._offering(observations), *outcome, infos

    def _offering(self, observations: dict[str, Any]) -> dict[str, Any]:
        if self._passes:
            for seen in observations.values():
                seen["action_mask"][PASS] |= not seen["action_mask"].any()
        return observations


def env(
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
) -> CrazyEightsAEC:
    """A PettingZoo AEC environment; docs/environments.md is its reference.

    rules: a `Rules` or a preset's name, with `fields` changed.
    reward: `win`, paid as the match ends, or `points`, paid after each hand.
    illegal: `raise` IllegalAction, or `forfeit` the match.
    render_mode: `ansi`, `human` or `rgb_array`. They show the mover's view, or all cards with `reveal`.
    observations: `int8`, or `float32` from 0 to 1.
    history: how many of its last events a seat also observes.
    observation_version: by default, the lowest that can express the rules.
    skip_forced: make every move that is the only legal one, for any seat.
    """
    rules = common.checked_rules(rules, fields)
    senses = Senses(observation.requested_layout(rules, observation_version), observations, history)
    return CrazyEightsAEC(rules, reward, illegal, render_mode, reveal, senses, skip_forced)


def parallel_env(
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
) -> CrazyEightsParallel:
    """`env` in PettingZoo's parallel form. Only the action of the infos' `active_agent` is used.

    pass_off_turn: the other agents' masks offer `pass`, for libraries that draw an action for every agent.
    """
    fields |= {"observations": observations, "history": history, "skip_forced": skip_forced}
    fields["observation_version"] = observation_version
    return CrazyEightsParallel(
        env(rules, reward, illegal, render_mode, reveal=reveal, **fields), pass_off_turn
    )
