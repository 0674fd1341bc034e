"""Random numbers as pure functions of a key and an index, so that no game's luck depends on another's."""

from typing import Any

import numpy as np

from eights_env._engine.primitives import Ints, PackedRules, nth_bit, popcount, rule, where

# The constants of SplitMix64. Unsigned, because only unsigned overflow is defined in compiled code.
_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_30, _27, _31 = np.uint64(30), np.uint64(27), np.uint64(31)


@rule
def random_word(key: Ints, index: Ints) -> Ints:
    """Return 64 random bits: entry `index` (not negative) of the stream named by `key`."""
    word = np.uint64(key) + np.multiply(np.uint64(index + 1), _STRIDE)
    word = (word ^ word >> _30) * _FIRST
    word = (word ^ word >> _27) * _SECOND
    return np.int64(word ^ word >> _31)


@rule
def below(word: Ints, bound: Ints) -> Ints:
    """Turn a random word into a number from 0 to bound - 1. The bias is under 2**-40 for a pack of cards."""
    return (word & (1 << 48) - 1) * bound >> 48


@rule
def random_bit(word: Ints, mask: Ints) -> Ints:
    """Return the position of one of a mask's set bits, chosen uniformly."""
    return nth_bit(mask, below(word, popcount(mask)))


@rule
def random_card(rules: PackedRules, word: Ints, once: Ints, twice: Ints) -> Ints:
    """Return a card from a pile that is not empty, each copy as likely as any other."""
    if not rules.pack2:  # the same card, found faster
        return random_bit(word, once)
    firsts = popcount(once)
    n = below(word, firsts + popcount(twice))
    is_first = n < firsts
    return nth_bit(where(is_first, once, twice), where(is_first, n, n - firsts))


def words_ahead(key: Ints, first: Ints, count: int) -> Any:
    """Return the next `count` words of a stream, for `word_ahead` to index. NumPy makes them all in one call."""
    return random_word(key, first + np.arange(count)[:, None])


def word_ahead(words: Any, index: int) -> Ints:
    return words[index]
