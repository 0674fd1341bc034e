"""The other environments under random play, at two players. Chance moves take time but are not counted."""

import random
import statistics
from typing import Any

import pyspiel
import rlcard
from open_spiel.python.observation import make_observation
from shimmy.openspiel_compatibility import OpenSpielCompatibilityV0

from benchmarks.measuring import Workload

_TERMINAL = int(pyspiel.PlayerId.TERMINAL)


def _game() -> Any:
    return pyspiel.load_game("crazy_eights", {"players": 2})


def openspiel(reuse_buffer: bool) -> Workload:
    """`observation_tensor` returns a new list; an observer overwrites one array, which is quicker."""
    game, chance = _game(), random.Random(0).random
    observe = make_observation(game).set_from if reuse_buffer else pyspiel.State.observation_tensor

    def play() -> int:
        state, decisions = game.new_initial_state(), 0
        while (player := state.current_player()) != _TERMINAL:
            if player >= 0:
                observe(state, player)
                decisions += 1
            # With one deck all chance outcomes are equally likely, and this is quicker than asking for them.
            legal = state.legal_actions()
            state.apply_action(legal[int(chance() * len(legal))])
        return decisions

    return play


def openspiel_bots() -> Workload:
    """The loop that stays in C++. Its decisions are counted beforehand, since counting them is slow."""
    game, seeds = _game(), random.Random(0)
    bots = [pyspiel.make_uniform_random_bot(seat, seat) for seat in range(2)]

    def played() -> Any:
        state = game.new_initial_state()
        pyspiel.evaluate_bots(state, bots, seeds.getrandbits(31))
        return state

    mean = statistics.mean(sum(move.player >= 0 for move in played().full_history()) for _ in range(3000))

    def play() -> int:
        for _ in range(100):
            played()
        return round(100 * mean)

    return play


def pettingzoo_loop(aec: Any) -> Workload:
    """The usual loop, for any AEC environment with masks. `Space.sample` would take longer than our step."""
    chance = random.Random(0).random
    aec.reset(seed=0)

    def play() -> int:
        decisions = 0
        aec.reset()
        for _ in aec.agent_iter():
            obs, _, terminated, truncated, info = aec.last()
            if terminated or truncated:
                aec.step(None)
                continue
            (legal,) = (obs if isinstance(obs, dict) else info)["action_mask"].nonzero()
            aec.step(legal.item(int(chance() * len(legal))))
            decisions += 1
        return decisions

    return play


def shimmy() -> Workload:
    return pettingzoo_loop(OpenSpielCompatibilityV0(game_name="crazy_eights", config={"players": 2}))


def rlcard_uno() -> Workload:
    """Raw actions spare RLCard from listing the legal ones twice."""
    env, chance = rlcard.make("uno", {"seed": 0}), random.Random(0).random

    def play() -> int:
        (state, _), decisions = env.reset(), 0
        while not env.is_over():
            legal = state["raw_legal_actions"]
            state, _ = env.step(legal[int(chance() * len(legal))], raw_action=True)
            decisions += 1
        return decisions

    return play
