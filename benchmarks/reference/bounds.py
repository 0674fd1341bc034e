"""How near the trained bound of `eights exploit` comes to the exact exploitability."""

from functools import partial

from benchmarks.reference.store import BOUNDS, Found, Jobs
from eights_agents import exact
from eights_train import exploit

MINUTES, HANDS = 0.25, 200_000


def _bound(rules: str, agent: str) -> Found:
    truth = exact.exploitability(agent, rules)
    found = exploit(agent, rules=rules, minutes=MINUTES, games=HANDS, seed=0, cores=1)
    return {
        "exploitability": truth.exploitability,
        "held_out": truth.held_out,
        # A win is +1, a loss -1, and a shared win is half of each.
        "bound": [2 * rate - 1 for rate in (found.win_rate, *found.interval)],
        "steps": found.steps,
        "stalled": found.result.stalled_hands / found.result.hands,
    }


def jobs() -> Jobs:
    return {f"{rules}/{agent}": partial(_bound, rules, agent) for rules, agent in BOUNDS}
