"""Review bots with planted faults and without, and print or publish the table of docs/review.md."""

import argparse
import time

from benchmarks import page
from benchmarks.measuring import Table
from benchmarks.planted_faults import FAULTS
from benchmarks.probes import ROOT
from eights_agents import review

SEED = 71_305_226  # for the published deals alone
BASE = "normal-1"
HABITS = (*FAULTS, "other")


def row(label: str, agent: object, effort: float, seed: int) -> tuple[str, ...]:
    began = time.process_time()
    found = review(agent, against=BASE, effort=effort, seed=seed)
    cells = {}
    for habit in found.habits:
        cell = f"{100 * habit.cost:z.0f} ± {100 * (habit.interval[1] - habit.cost):.0f}"
        cells[habit.name] = f"**{cell}**" if habit is found.habits[0] else cell
    seconds = time.process_time() - began
    return (label, *(cells[name] for name in HABITS), str(found.matches), f"{seconds:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", type=float, default=1)
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--publish", action="store_true", help="rewrite the table in docs/review.md")
    options = parser.parse_args()
    review(BASE, games=1, effort=0.001, seed=0)  # so that compiling is not timed
    agents: dict[str, object] = {(fault.__doc__ or "").rstrip("."): fault(BASE) for fault in FAULTS.values()}
    agents |= {f"No fault: `{name}`": name for name in (BASE, "normal")}
    table = Table(("bot", *(f"`{name}`" for name in HABITS), "matches", "CPU seconds"), [])
    print(table.markdown())
    for label, agent in agents.items():
        table.rows.append(row(label, agent, options.effort, options.seed))
        print(table.markdown().splitlines()[-1], flush=True)
    if options.publish:
        page.publish({"faults": table}, ROOT / "docs" / "review.md")


if __name__ == "__main__":
    main()
