"""The module path under which models saved by release 1.1 look for `EightsPolicy`."""

from eights_train.sb3 import PPO_SETTINGS, EightsPolicy, export

__all__ = ["PPO_SETTINGS", "EightsPolicy", "export"]
