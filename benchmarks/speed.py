"""The sections that measure rates."""

import statistics
import time

import numpy as np

import eights_env
from benchmarks import ours, probes
from benchmarks.measuring import Effort, Table, Workload, checks, medians, per_second, samples, verdict
from eights_env import observation
from eights_env.cards import NUM_ACTIONS

_TENSOR, _OBSERVER, _BOTS = "OpenSpiel from Python", "OpenSpiel with an observer", "OpenSpiel's C++ loop"
_NUMBA = "`Batch`, Numba"


def rates(effort: Effort) -> Table:
    from benchmarks import peers

    # A workload, and how many times as fast as which others it is to be.
    paths: dict[str, tuple[Workload, dict[str, float]]] = {
        _TENSOR: (peers.openspiel(reuse_buffer=False), {}),
        _OBSERVER: (peers.openspiel(reuse_buffer=True), {}),
        _BOTS: (peers.openspiel_bots(), {}),
        "Shimmy": (peers.shimmy(), {}),
        "RLCard UNO": (peers.rlcard_uno(), {}),
        _NUMBA: (ours.batch(), {_TENSOR: 60}),
        "`Batch`, Numba, 8 players": (ours.batch(rules=ours.EIGHT), {_NUMBA: 0.5}),
        "`Batch`, NumPy": (ours.batch(engine="numpy"), {_TENSOR: 6}),
        "Playouts": (ours.playouts(), {_BOTS: 10}),
        "`Game`": (ours.one_game(), {_TENSOR: 0.7}),
        "PettingZoo AEC": (peers.pettingzoo_loop(eights_env.env()), {"Shimmy": 20, "RLCard UNO": 2}),
        "`EightsVecEnv`": (ours.vec_env(), {_TENSOR: 3}),
        "Arena": (ours.arena_run(min(2**14, effort.largest // 16)), {_TENSOR: 10}),
    }
    found = samples({name: work for name, (work, _) in paths.items()}, effort)
    rate = {name: statistics.median(each) for name, each in found.items()}
    rows = []
    for name, (_, targets) in paths.items():
        ratios = {peer: rate[name] / rate[peer] for peer in targets}
        rows.append(
            (
                name,
                per_second(rate[name]),
                f"{(max(found[name]) - min(found[name])) / rate[name]:.0%}",
                ", ".join(f"{_times(ratio)} {peer}" for peer, ratio in ratios.items()),
                ", ".join(f"{target}x" for target in targets.values()),
                verdict(all(ratios[peer] >= targets[peer] for peer in targets)) if targets else "",
                _times(rate[name] / rate[_OBSERVER]) if _TENSOR in targets else "",
            )
        )
    return Table(("Path", "Decisions/s", "Range", "Ratio", "Target", "Met", "Against the observer"), rows)


def _times(ratio: float) -> str:
    return f"{ratio:.3g}x"


def _writing(size: int) -> Workload:
    """Counts bytes, filled as fast as the C library can."""
    buffer = np.ones(size, np.int8)

    def fill() -> int:
        buffer.fill(1)
        return size

    return fill


def sizes(effort: Effort) -> Table:
    each = [4**power for power in range(11) if 4**power <= effort.largest]
    written = observation.SIZE + NUM_ACTIONS
    work = {("Numba", size): ours.batch(size) for size in each}
    work |= {("NumPy", size): ours.batch(size, engine="numpy") for size in each}
    work |= {("limit", size): _writing(size * written) for size in (4096, each[-1])}
    rate = medians(work, effort._replace(repeats=min(effort.repeats, 5), seconds=effort.seconds / 3))

    rows = []
    for size in (4096, each[-1]):
        reached, limit = rate["Numba", size] * written, rate["limit", size]
        share = f"{reached / 1e9:.1f} of {limit / 1e9:.1f} GB/s: {reached / limit:.0%}"
        rows.append((f"Share of the write limit, {size:,} games", share, "", ""))
    for engine in ("Numba", "NumPy"):
        # Between sizes that are both too large for the processor's caches.
        growth = 4 * rate[engine, each[-2]] / rate[engine, each[-1]]
        what = f"Time of a step, {each[-1]:,} against {each[-2]:,} games, {engine}"
        rows.append((what, _times(growth), "4x, within 10%", verdict(growth <= 4.4)))
    plot = {engine: {size: rate[engine, size] for size in each} for engine in ("Numba", "NumPy")}
    return Table(checks().header, rows, plot)


def threads(effort: Effort) -> Table:
    rows = []
    for size in sorted({2**16, max(2**16, effort.largest // 4)}):
        rate = medians(
            {count: ours.batch(size, threads=count) for count in (1, 2)}, effort, time.perf_counter
        )
        gain = rate[2] / rate[1]
        measured = f"{_times(gain)}: {per_second(rate[2])} decisions/s"
        rows.append((f"Two threads against one, {size:,} games", measured, "1.6x", gain >= 1.6))
    outcomes = probes.run("company").value
    same = len(set(outcomes)) == 1
    what = "One thread; two; two beside PyTorch; two in forked and in spawned workers"
    return checks(*rows, (what, "identical" if same else "different", "identical", same))
