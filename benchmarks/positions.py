"""Make the positions of the benchmark's task `positions`. A released file is never made again.

`python -m benchmarks.reference positions` measures their error, and how they order bots.
"""

import argparse
import itertools
import json
from pathlib import Path

from eights_agents.benchmark._positions import POLICY, labelled
from eights_agents.benchmark._suites import POSITIONS
from eights_env._support import check_writable, write_file
from eights_env.cards import action_text

FIRST_DEAL, PLAYOUTS = 8_002_000, 4000


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.positions", description=__doc__)
    parser.add_argument("file", type=Path, help="where to write them, such as positions-1.json")
    file = check_writable(parser.parse_args().file, overwrite=False)
    made = itertools.islice(labelled(itertools.count(FIRST_DEAL), PLAYOUTS), POSITIONS.positions)
    rows = (
        json.dumps([deal, " ".join(map(action_text, moves)), [round(each, 4) for each in values]])
        for deal, moves, values in made
    )
    heading = {
        "format": "eights-positions",
        "format_version": 1,
        "values": f"model-labelled: the share of {PLAYOUTS} playouts by {POLICY} that each legal move won",
        "columns": ["the deal's seed", "the moves so far", "the values, in the order of action ids"],
    }
    lines = ",\n".join(rows)
    write_file(file, f'{json.dumps(heading)[:-1]}, "positions": [\n{lines}\n]}}\n', overwrite=False)


if __name__ == "__main__":
    main()
