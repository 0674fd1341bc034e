"""Generalised advantage estimation where seats take turns. It needs no PyTorch."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eights_env._engine.api import kernel
from eights_env._support import InputError, quoted


def seat_advantages(
    seats: ArrayLike,
    values: ArrayLike,
    rewards: ArrayLike,
    done: ArrayLike,
    *,
    gamma: float = 1.0,
    gae_lambda: float = 0.95,
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Return `(advantages, usable)`, both (T, N), for T steps of N games. The returns are `advantages + values`.

    A decision leads to the same seat's next one, and earns all that the seat is paid in between, on anyone's
    move. `gamma` applies once for each such link. A seat's last decision in an unfinished match only lends
    its value: it is not `usable`, and its advantage is 0.

    seats: (T, N) who moved, or -1 for a move not to learn from, such as a forced one or an opponent's.
    values: (T, N) the mover's value of the position before its move.
    rewards: (T, N, players) and done: (T, N), as `Batch.step` returned them.
    """
    seats, done = np.asarray(seats), np.asarray(done, bool)
    values, rewards = np.asarray(values, np.float32), np.asarray(rewards, np.float32)
    _check(seats, values, rewards, done, gamma=gamma, gae_lambda=gae_lambda)
    advantages, usable = np.zeros(seats.shape, np.float32), np.zeros(seats.shape, bool)
    onward, known = np.zeros(rewards.shape[1:], np.float32), np.zeros(rewards.shape[1:], bool)
    inputs: Any = [
        np.require(each, None, ["C", "W"]) for each in (seats.astype(np.int64), values, rewards, done)
    ]
    _scan_backwards(*inputs, float(gamma), float(gae_lambda), onward, known, advantages, usable)  # type: ignore[call-arg]
    return advantages, usable


@kernel
def _scan_backwards(
    seats: NDArray[np.int64],
    values: NDArray[np.float32],
    rewards: NDArray[np.float32],
    done: NDArray[np.bool_],
    gamma: float,
    gae_lambda: float,
    onward: NDArray[np.float32],  # (N, players) what each seat can expect from here on
    known: NDArray[np.bool_],  # (N, players) whether anything later is known of it
    advantages: NDArray[np.float32],
    usable: NDArray[np.bool_],
) -> None:
    for step in range(len(seats) - 1, -1, -1):
        for game in range(seats.shape[1]):
            for seat in range(rewards.shape[2]):
                if done[step, game]:
                    onward[game, seat], known[game, seat] = 0, True
                onward[game, seat] += rewards[step, game, seat]
            mover, value = seats[step, game], values[step, game]
            if mover >= 0:
                advantage = onward[game, mover] - value if known[game, mover] else np.float32(0)
                advantages[step, game], usable[step, game] = advantage, known[game, mover]
                onward[game, mover], known[game, mover] = gamma * (value + gae_lambda * advantage), True


def _check(
    seats: NDArray[np.int64],
    values: NDArray[np.float32],
    rewards: NDArray[np.float32],
    done: NDArray[np.bool_],
    **rates: float,
) -> None:
    if rewards.ndim != 3 or not seats.shape == values.shape == done.shape == rewards.shape[:2]:
        raise InputError(
            "seats, values and done must have shape (steps, games), and rewards (steps, games, players), "
            f"not {seats.shape}, {values.shape}, {done.shape} and {rewards.shape}"
        )
    if seats.dtype.kind not in "iu" or ((seats < -1) | (seats >= rewards.shape[2])).any():
        raise InputError(f"seats must be whole numbers from -1 to {rewards.shape[2] - 1}")
    for name, rate in rates.items():
        if not 0 <= rate <= 1:
            raise InputError(f"{name} must be from 0 to 1, not {quoted(rate)}")
