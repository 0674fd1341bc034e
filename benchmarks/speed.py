"""The sections that measure rates."""

import statistics
import time

import numpy as np

import eights_env
from benchmarks import ours, probes
from benchmarks.measuring import Effort, Table, Workload, checks, figure, ratios, samples, spread, verdict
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
        "`Batch.advance`, Numba": (ours.advance(), {_TENSOR: 80}),
        _NUMBA: (ours.batch(), {_TENSOR: 60}),
        "`Batch`, Numba, 8 players": (ours.batch(rules=ours.EIGHT), {_NUMBA: 0.5}),
        "`Batch`, NumPy": (ours.batch(engine="numpy"), {_TENSOR: 6}),
        "`Batch.advance`, NumPy": (ours.advance("numpy"), {_TENSOR: 6}),
        "Playouts": (ours.playouts(), {_BOTS: 10}),
        "`Game`": (ours.one_game(), {_TENSOR: 0.7}),
        "PettingZoo AEC": (peers.pettingzoo_loop(eights_env.env()), {"Shimmy": 20, "RLCard UNO": 2}),
        "`EightsVecEnv`": (ours.vec_env(), {_TENSOR: 3}),
        "Arena": (ours.arena_run(min(2**14, effort.largest // 16)), {_TENSOR: 10}),
    }
    found = samples({name: work for name, (work, _) in paths.items()}, effort)
    rows = []
    for name, (_, targets) in paths.items():
        gains = {peer: ratios(found[name], found[peer]) for peer in targets}
        met = all(statistics.median(gains[peer]) >= target for peer, target in targets.items())
        rows.append(
            (
                name,
                spread([rate / 1e6 for rate in found[name]]),
                ", ".join(f"{spread(each, 'x')} {peer}" for peer, each in gains.items()),
                spread(ratios(found[name], found[_OBSERVER]), "x") if _TENSOR in targets else "",
                ", ".join(f"{target}x" for target in targets.values()),
                verdict(met) if targets else "",
            )
        )
    return Table(("Path", "Million decisions/s", "Ratio", "Against the observer", "Target", "Met"), rows)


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
    found = samples(work, effort._replace(repeats=min(effort.repeats, 3), seconds=effort.seconds / 2))

    rows = []
    for size in (4096, each[-1]):
        shares = [100 * written * share for share in ratios(found["Numba", size], found["limit", size])]
        limit = figure(statistics.median(found["limit", size]) / 1e9)
        rows.append(
            (f"Share of the write limit, {size:,} games", f"{spread(shares, '%')} of {limit} GB/s", "", "")
        )
    # Between sizes that are both too large for the processor's caches. `release` has this figure for Numba.
    growth = [4 * ratio for ratio in ratios(found["NumPy", each[-2]], found["NumPy", each[-1]])]
    what = f"Time of a step, {each[-1]:,} against {each[-2]:,} games, NumPy"
    rows.append((what, spread(growth, "x"), "at most 5x", verdict(statistics.median(growth) <= 5)))
    plot = {
        engine: {size: statistics.median(found[engine, size]) for size in each}
        for engine in ("Numba", "NumPy")
    }
    return Table(checks().header, rows, plot)


def threads(effort: Effort) -> Table:
    rows = []
    for size in sorted({2**16, max(2**16, effort.largest // 4)}):
        found = samples(
            {count: ours.batch(size, threads=count) for count in (1, 2)}, effort, time.perf_counter
        )
        gains = ratios(found[2], found[1])
        measured = f"{spread(gains, 'x')}: {figure(statistics.median(found[2]))} decisions/s"
        rows.append(
            (f"Two threads against one, {size:,} games", measured, "1.6x", statistics.median(gains) >= 1.6)
        )
    outcomes = probes.run("company").value
    same = len(set(outcomes)) == 1
    what = "One thread; two; two beside PyTorch; two in forked and in spawned workers"
    return checks(*rows, (what, "identical" if same else "different", "identical", same))
