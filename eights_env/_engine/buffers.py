"""Large output arrays whose memory is used again once the caller has let go of it."""

import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LARGE = 2**23  # bytes; the C library reuses smaller blocks itself


class Recycler:
    """Makes int8 arrays like `np.empty`, and keeps the memory of the last large one of each width.

    The system clears every page of a fresh large block, and a virtual machine may first have to fetch it from
    its host. That can take several times as long as filling it.
    """

    def __init__(self) -> None:
        self._spare: dict[int, NDArray[np.int8]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def empty(self, rows: int, width: int) -> NDArray[np.int8]:
        if rows * width < _LARGE:
            return np.empty((rows, width), np.int8)
        block = self._spare.pop(width, None)
        if block is None or block.size != rows * width:
            block = np.empty(rows * width, np.int8)
        # Behind a memoryview, `lent` is the base of every view of the result, so it outlives them all.
        lent = np.frombuffer(block.data, np.int8)
        weakref.finalize(lent, self._spare.__setitem__, width, block)
        return lent.reshape(rows, width)
