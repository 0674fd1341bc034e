"""Tournaments, comparisons and leagues between bots, with confidence intervals. docs/arena.md is the guide."""

import lazy_loader as _lazy_loader

__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
