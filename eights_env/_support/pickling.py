"""Unpickling objects that change their arrays in place."""

from typing import Any

import numpy as np


class OwnsArrays:
    """Copies read-only arrays on unpickling, since Ray, Dask and joblib give views of shared memory."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            is_read_only = isinstance(value, np.ndarray) and not value.flags.writeable
            setattr(self, name, np.array(value) if is_read_only else value)
