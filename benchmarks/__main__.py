"""Measure speed and memory beside the peers, and print the tables."""

import argparse
import time

from rich.console import Console
from rich.markdown import Markdown
from threadpoolctl import threadpool_limits

from benchmarks import footprint, page, previous, speed, training
from benchmarks.measuring import FULL, QUICK
from benchmarks.probes import ROOT

SECTIONS = {
    "rates": speed.rates,
    "release": previous.release,
    "bots": previous.bots,
    "training": training.training,
    "sizes": speed.sizes,
    "threads": speed.threads,
    "memory": footprint.memory,
    "startup": footprint.startup,
}
PAGES = dict.fromkeys(SECTIONS, ROOT / "docs/speed.md") | {"training": ROOT / "docs/training.md"}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="fewer, shorter and smaller runs")
    mode.add_argument(
        "--publish", action="store_true", help="rewrite the manual's figures, after each section"
    )
    given = parser.parse_args()
    names = [name.lower() for name in given.sections] or list(SECTIONS)
    if unknown := [name for name in names if name not in SECTIONS]:
        parser.error(f"unknown section {unknown[0]!r}; there are {', '.join(SECTIONS)}")

    console = Console()
    if not console.is_terminal:
        console.width = 150
    console.print(page.machine(), highlight=False)
    for name in names:
        console.print(f"Measuring {name}...")
        start = time.perf_counter()
        with threadpool_limits(1):
            table = SECTIONS[name](QUICK if given.quick else FULL)
        console.print(Markdown(table.markdown()), f"That took {time.perf_counter() - start:.0f} s.")
        if given.publish:
            page.publish({name: table}, PAGES[name])


if __name__ == "__main__":
    main()
