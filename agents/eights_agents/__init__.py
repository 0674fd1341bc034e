"""Crazy Eights players: `load` makes one from a name, a file or a program, and `arena` compares them."""

import lazy_loader as _lazy_loader

# The names stand in __init__.pyi, and each is imported on its first use.
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
