"""Training Crazy Eights players. A name's module, and PyTorch with it, is imported when the name is first used."""

from typing import Any

import lazy_loader

_get, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
_EXTRA = ("sb3_contrib", "stable_baselines3", "torch")


def __getattr__(name: str) -> Any:
    try:
        return _get(name)
    except ModuleNotFoundError as error:
        if (missing := str(error.name).partition(".")[0]) not in _EXTRA:
            raise
        advice = f'eights_train.{name} needs the train extra: pip install ".[train]"'
        raise ModuleNotFoundError(advice, name=missing) from None
