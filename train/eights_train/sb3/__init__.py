"""A policy, settings, self-play and export for stock MaskablePPO. See docs/own-training.md."""

from eights_train.sb3._policy import PPO_SETTINGS, EightsPolicy, export
from eights_train.sb3._self_play import SelfPlayCallback

__all__ = ["PPO_SETTINGS", "EightsPolicy", "SelfPlayCallback", "export"]
