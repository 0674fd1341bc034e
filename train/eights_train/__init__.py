"""Training Crazy Eights players. A name's module, and PyTorch with it, is imported when the name is first used."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eights_train._advantages import seat_advantages
    from eights_train._checkpoint import Update
    from eights_train._exploiting import Exploitation, exploit
    from eights_train._network import PolicyNetwork
    from eights_train._training import TrainingRun, train
    from eights_train.sb3 import PPO_SETTINGS, EightsPolicy, SelfPlayCallback, export

__all__ = [
    "PPO_SETTINGS",
    "EightsPolicy",
    "Exploitation",
    "PolicyNetwork",
    "SelfPlayCallback",
    "TrainingRun",
    "Update",
    "exploit",
    "export",
    "seat_advantages",
    "train",
]

_HOMES = {
    "Update": "_checkpoint",
    "Exploitation": "_exploiting",
    "exploit": "_exploiting",
    "TrainingRun": "_training",
    "train": "_training",
    "PPO_SETTINGS": "sb3",
    "EightsPolicy": "sb3",
    "PolicyNetwork": "_network",
    "export": "sb3",
    "SelfPlayCallback": "sb3",
    "seat_advantages": "_advantages",
}
_EXTRA = ("sb3_contrib", "stable_baselines3", "torch")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        if (missing := str(error.name).partition(".")[0]) not in _EXTRA:
            raise
        advice = f'eights_train.{name} needs the train extra: pip install ".[train]"'
        raise ModuleNotFoundError(advice, name=missing) from None


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
