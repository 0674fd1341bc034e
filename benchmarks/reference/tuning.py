"""The same small search over the learning rate for each method and task, on a seed and deals of its own."""

from functools import partial

from benchmarks.reference.methods import RULES, trained
from benchmarks.reference.store import BUDGETS, FACTORS, RATES, Found, Jobs
from eights_agents import arena, exact
from eights_agents.benchmark._suites import PANEL

_SEED, _SHARE, _HANDS = 100, 1 / 3, 4000


def _tried(task: str, method: str, factor: float) -> Found:
    *_, (agent, steps, _) = trained(method, task, _SHARE * BUDGETS[task], _SEED, factor)
    if task == "tiny":
        return {"steps": steps, "loss": exact.exploitability(agent, RULES[task]).exploitability}
    result = arena.run([agent, PANEL["panel-1"]], RULES[task], _HANDS, _SEED)
    return {"steps": steps, "loss": 1 - result.agents[0].win_rate}


def jobs() -> Jobs:
    return {
        f"{task}/{method}/{factor}": partial(_tried, task, method, factor)
        for task in BUDGETS
        for method in RATES
        for factor in FACTORS
    }
