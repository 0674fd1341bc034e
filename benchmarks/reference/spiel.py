"""OpenSpiel's CFR+ on `tiny`. It fails if our exploitability of that policy is not OpenSpiel's."""

import math

from open_spiel.python.algorithms import cfr, exploitability

from benchmarks.reference.store import ITERATIONS, Found, Jobs
from eights_agents import exact
from eights_env.openspiel import PolicyAgent, load_game


def _cfr() -> Found:
    game = load_game("tiny")
    solver = cfr.CFRPlusSolver(game)
    for _ in range(ITERATIONS):
        solver.evaluate_and_update_policy()
    average = solver.average_policy()
    ours = exact.exploitability(PolicyAgent(game, average), "tiny").exploitability
    theirs = exploitability.nash_conv(game, average) / 2
    if not math.isclose(ours, theirs, abs_tol=1e-6):
        raise SystemExit(f"our exploitability is {ours}, but OpenSpiel's is {theirs}")
    return {"ours": ours, "theirs": theirs}


def jobs() -> Jobs:
    return {"CFR+": _cfr}
