"""Measure whatever has no stored result, then rewrite the tables and the figure of docs/benchmark.md."""

import argparse
import importlib

from benchmarks.reference.publishing import publish_all
from benchmarks.reference.store import FOLDER, Jobs, complete, store, stored
from eights_env._support import locked_folder

# `sizes` is first, since it reads the peak memory. `baselines` and `bounds` need the sections before.
SECTIONS = "sizes", "spiel", "bots", "positions", "tuning", "baselines", "budgets", "bounds"


def _jobs(section: str) -> Jobs:
    return importlib.import_module(f"benchmarks.reference.{section}").jobs()


def _is_in(job: str, parts: list[str]) -> bool:
    return any(f"{job}/".startswith(f"{part.strip('/')}/") for part in parts)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.reference", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(SECTIONS)}, or a job such as bots/hard")
    parser.add_argument("--again", action="store_true", help="first forget the stored results of those")
    given = parser.parse_args()
    parts = given.parts or list(SECTIONS)
    sections = [section for section in SECTIONS if any(part.split("/")[0] == section for part in parts)]
    for part in given.parts:
        if not any(_is_in(f"{section}/{name}", [part]) for section in sections for name in _jobs(section)):
            parser.error(f"no job is in {part!r}; the sections are {', '.join(SECTIONS)}")
    with locked_folder(FOLDER):
        for section in sections if given.again else ():
            kept = stored(section).items()
            store(section, {name: found for name, found in kept if not _is_in(f"{section}/{name}", parts)})
        for section in sections:
            jobs = _jobs(section).items()
            complete(section, {name: job for name, job in jobs if _is_in(f"{section}/{name}", parts)})
        publish_all()


if __name__ == "__main__":
    main()
