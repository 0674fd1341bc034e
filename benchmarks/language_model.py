"""Score a language model beside `random` and `easy` on the first so many positions, for a server too slow for all.

python -m benchmarks.language_model "llm(model=NAME, url=URL)" COUNT FOLDER
"""

import dataclasses
import sys
from unittest import mock

from eights_agents import benchmark
from eights_agents.benchmark._suites import LATEST, POSITIONS, SUITES


def main(agent: str, count: str, out: str) -> None:
    if int(count) < 200:
        sys.exit("COUNT must be at least 200, so that every kind of decision has an interval")
    with mock.patch.dict(SUITES, {LATEST: (dataclasses.replace(POSITIONS, positions=int(count)),)}):
        print(benchmark.run([agent], out=out))
        print(benchmark.run(["random", "easy"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
