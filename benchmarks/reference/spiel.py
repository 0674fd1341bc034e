"""OpenSpiel's own algorithms on `tiny`. It fails if our exploitability of its CFR+ policy is not OpenSpiel's."""

import math
from functools import partial
from typing import Any

import torch
from open_spiel.python import policy, rl_agent_policy, rl_environment
from open_spiel.python.algorithms import cfr, exploitability
from open_spiel.python.pytorch import nfsp

from benchmarks.reference.learning import tiny_tree
from benchmarks.reference.store import ITERATIONS, SEEDS, Found, Jobs
from eights_agents import exact
from eights_env.openspiel import PolicyAgent, load_game

_MEASURED_AFTER = (0, 2_500, 10_000)  # hands of NFSP


def _ours(game: Any, found: Any) -> float:
    return exact.exploitability(PolicyAgent(game, found), tiny_tree()).exploitability


def _cfr() -> Found:
    game = load_game("tiny")
    solver = cfr.CFRPlusSolver(game)
    for _ in range(ITERATIONS):
        solver.evaluate_and_update_policy()
    average = solver.average_policy()
    ours, theirs = _ours(game, average), exploitability.nash_conv(game, average) / 2
    if not math.isclose(ours, theirs, abs_tol=1e-6):
        raise SystemExit(f"our exploitability is {ours}, but OpenSpiel's is {theirs}")
    return {"ours": ours, "theirs": theirs}


def _nfsp(seed: int) -> Found:
    torch.set_num_threads(1)
    nfsp.set_seed(seed)
    game = load_game("tiny")
    env = rl_environment.Environment(game, chance_event_sampler=rl_environment.ChanceEventSampler(seed=seed))
    sizes = game.information_state_tensor_size(), game.num_distinct_actions()
    agents = [
        nfsp.NFSP(player, *sizes, [64], 100_000, anticipatory_param=0.1, min_buffer_size_to_learn=200)
        for player in range(2)
    ]
    joint: policy.Policy = rl_agent_policy.JointRLAgentPolicy(game, dict(enumerate(agents)), False)
    average, curve, choices = nfsp.MODE.AVERAGE_POLICY, [], 0
    for hands in range(_MEASURED_AFTER[-1] + 1):
        if hands in _MEASURED_AFTER:
            with agents[0].temp_mode_as(average), agents[1].temp_mode_as(average):
                curve.append({"steps": choices, "hands": hands, "value": _ours(game, joint)})
        step = env.reset()
        while not step.last():
            player = step.observations["current_player"]
            choices += len(step.observations["legal_actions"][player]) > 1
            step = env.step([agents[player].step(step).action])
        for agent in agents:
            agent.step(step)
    return {"curve": curve}


def jobs() -> Jobs:
    return {"CFR+": _cfr, **{f"tiny/NFSP/{seed}": partial(_nfsp, seed) for seed in SEEDS}}
