"""The one rulebook, and its two executors.

A rule is a function marked `@rule` of `(g, rules)`: the game and its options. It never branches on the game
with `if`; it uses `where`, `when` and `repeat`. So the same text runs in two ways:

- `vectorised`: `g` stands for many rows, and `g.top` is an int64 array, kept in `columns`. Plain NumPy.
- `compiled`: `g` is one record, and `g.top` is an integer. Numba turns it into ordinary branches.

The rulebook is `roles`, `dealing`, `turn`, `scoring`, `counting` and `observing`. The bots' kernels also
use `decoding` to read an observation, and `vectors` for arithmetic on all cards at once.
"""
