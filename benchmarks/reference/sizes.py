"""The two small games: their size, their value, and what exact answers cost."""

import resource
import time
from functools import partial

from benchmarks.reference.store import Found, Jobs
from eights_agents import exact


def _solved(rules: str) -> Found:
    exact.exploitability("uniform")  # so that compiling is not timed
    began = time.process_time()
    tree = exact.Tree(rules)
    walked = time.process_time()
    value = exact.solve(tree).value
    return {
        "histories": tree.histories,
        "information_states": tree.information_states,
        "value": value,
        "walking_seconds": walked - began,
        "solving_seconds": time.process_time() - walked,
        "peak_bytes": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
    }


def jobs() -> Jobs:
    return {rules: partial(_solved, rules) for rules in ("tiny", "small")}
