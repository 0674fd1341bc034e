"""The same small search over the learning rate for each method and task, on a seed and deals of its own."""

from functools import partial
from statistics import mean

from benchmarks.reference.methods import RULES, trained
from benchmarks.reference.store import BUDGETS, FACTORS, RATES, Found, Jobs
from eights_agents import arena, exact
from eights_agents.benchmark._suites import PANEL

_SEED, _SHARE, _HANDS = 100, 1 / 3, 1500


def _tried(task: str, method: str, factor: float) -> Found:
    *_, (agent, steps, _) = trained(method, task, _SHARE * BUDGETS[task], _SEED, factor)
    if task == "tiny":
        return {"steps": steps, "loss": exact.exploitability(agent, RULES[task]).exploitability}
    panel = enumerate(("easy", "normal-1", *PANEL.values()), _SEED)
    results = (arena.run([agent, rival], RULES[task], _HANDS, seed) for seed, rival in panel)
    return {"steps": steps, "loss": 1 - mean(result.agents[0].win_rate for result in results)}


def jobs() -> Jobs:
    return {
        f"{task}/{method}/{factor}": partial(_tried, task, method, factor)
        for task in BUDGETS
        for method in RATES
        for factor in FACTORS
    }
