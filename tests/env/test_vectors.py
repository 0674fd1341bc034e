import numpy as np

from eights_env._engine.api import kernel
from eights_env._engine.api import vectors as v


def every_operation(octets, floats, mask, rank, out):
    cards, other = v.load(octets, 3, 52), v.load(floats, 1, 64)
    v.store(out, 0, v.select(mask, 2 - cards, other * cards / 3) + v.select(mask >> 1, 1, 0))
    v.store(out, 64, v.single(v.double(v.minimum(cards, other)) * 0.1) + v.maximum(other, 1))
    v.store(out, 128, v.per_card(v.rank_sums(other)) + v.per_card(v.suit_sums(other)))
    v.store(out, 192, v.suit_products(other) + v.of_rank(other, rank))
    at = v.put(out, 196, (v.total(cards), v.product(other), v.largest(other), other[rank], rank > 2, rank))
    return at, v.above(cards, other), v.above(1, other), v.nonzero(cards)


def test_compiled_vectors_equal_numpy():
    rng, compiled = np.random.default_rng(0), kernel(every_operation)
    for rank in range(16):
        given = (
            rng.integers(-1, 3, 55, np.int8),
            np.float32(rng.uniform(0.5, 1.5, 65)),
            int(rng.integers(2**62)),
            rank,
        )
        fast, slow = np.zeros((2, 203), np.float32)
        assert compiled(*given, fast) == every_operation(*given, slow)
        np.testing.assert_allclose(fast, slow, rtol=1e-5, atol=1e-6)
