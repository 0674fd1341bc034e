"""Whether `no-reshuffle` has room: PPO's score, with its default settings, as its CPU time grows."""

from functools import partial

from benchmarks.reference.baselines import scored
from benchmarks.reference.methods import trained
from benchmarks.reference.store import LONGER, SEEDS, Found, Jobs


def _after(seconds: int, seed: int) -> Found:
    return scored(trained("PPO", "no-reshuffle", seconds, seed)[-1:], "no-reshuffle")


def jobs() -> Jobs:
    return {f"{seconds}/{seed}": partial(_after, seconds, seed) for seconds in LONGER for seed in SEEDS}
