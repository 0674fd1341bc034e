"""The LLVM code for `primitives`. None of it checks bounds: offsets come from the observation's layout."""

from collections.abc import Callable, Iterable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_builtin, overload

from eights_env._engine import chance, primitives

# No reference counting and no exceptions, so that everything inlines into one flat loop.
_FLAGS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}
KERNEL_FLAGS = _FLAGS | {"nogil": True}
JIT_FLAGS = _FLAGS | {"forceinline": True}

_BIT, _BYTE, _INDEX, _WORD = (ir.IntType(bits) for bits in (1, 8, 32, 64))


def _implements(primitive: Any, result: Any) -> Callable[[Any], Any]:
    """Register LLVM code for a primitive. `result` is its Numba type, or a function of argument types."""

    class Typing(templates.AbstractTemplate):  # type: ignore[misc]
        key = primitive
        prefer_literal = True

        def generic(self, kinds: Any, keywords: Any) -> Any:
            return templates.signature(result if isinstance(result, types.Type) else result(*kinds), *kinds)

    templates.infer_global(primitive)(Typing)
    return cast(Callable[[Any], Any], lower_builtin(primitive, types.VarArg(types.Any)))


def _words(context: Any, builder: Any, signature: Any, values: Any, first: int = 0) -> list[Any]:
    pairs = list(zip(values, signature.args, strict=True))[first:]
    return [context.cast(builder, value, kind, types.int64) for value, kind in pairs]


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any, pointee: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), pointee.as_pointer())


def _chosen_type(condition: Any, yes: Any, no: Any) -> Any:
    return types.float64 if isinstance(yes, types.Float) or isinstance(no, types.Float) else types.int64


@_implements(primitives.where, _chosen_type)
def _where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    yes, no = (context.cast(builder, values[n], signature.args[n], signature.return_type) for n in (1, 2))
    return builder.select(context.cast(builder, values[0], signature.args[0], types.boolean), yes, no)


@_implements(primitives.least, types.int64)
def _least(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    first, second = _words(context, builder, signature, values)
    return builder.select(builder.icmp_signed("<", first, second), first, second)


@_implements(primitives.as_index, types.int64)
def _as_index(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.and_(*_words(context, builder, signature, values), _WORD(255))


@_implements(primitives.popcount, types.int64)
def _popcount(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.ctpop(*_words(context, builder, signature, values))


@_implements(primitives.nth_bit, types.int64)
def _nth_bit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    mask, n = _words(context, builder, signature, values)
    if "+bmi2" in context.codegen().magic_tuple()[2]:
        shape = ir.FunctionType(_WORD, [_WORD, _WORD])
        deposit = cgutils.get_or_insert_function(builder.module, shape, "llvm.x86.bmi.pdep.64")
        return builder.cttz(builder.call(deposit, [builder.shl(_WORD(1), n), mask]), _BIT(0))
    position = _WORD(0)
    for width in (32, 16, 8, 4, 2, 1):  # a binary search, for processors without that instruction
        lower = builder.ctpop(builder.and_(builder.lshr(mask, position), _WORD((1 << width) - 1)))
        is_higher = builder.icmp_signed(">=", n, lower)
        n = builder.select(is_higher, builder.sub(n, lower), n)
        position = builder.select(is_higher, builder.add(position, _WORD(width)), position)
    return position


@_implements(primitives.put_bytes, types.none)
def _put_bytes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start, _, word = _words(context, builder, signature, values, first=1)
    integer = ir.IntType(8 * signature.args[2].literal_value)
    address = _address(context, builder, signature.args[0], values[0], start, integer)
    builder.store(builder.trunc(word, integer), address, align=1)
    return context.get_dummy_value()


def _vector(lane: Any, values: Iterable[int]) -> Any:
    lanes = list(values)
    return ir.VectorType(lane, len(lanes))(lanes)


def _store(context: Any, builder: Any, signature: Any, values: Any, row: Any, count: int) -> Any:
    """Write the first `count` bytes of a vector as two overlapping halves, each a power of two wide."""
    start, width = _words(context, builder, signature, values, first=1)[0], 1 << count.bit_length() - 1
    for offset in {0, count - width}:
        half = builder.shuffle_vector(row, row, _vector(_INDEX, range(offset, offset + width)))
        place = builder.add(start, _WORD(offset))
        builder.store(
            half, _address(context, builder, signature.args[0], values[0], place, half.type), align=1
        )
    return context.get_dummy_value()


@_implements(primitives.put_bits, types.none)
def _put_bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    total = zeros = _vector(_BYTE, [0] * 64)
    for weight, mask in zip((1, 2, 4), _words(context, builder, signature, values, first=3), strict=True):
        bits = builder.bitcast(mask, ir.VectorType(_BIT, 64))
        total = builder.or_(total, builder.select(bits, _vector(_BYTE, [weight] * 64), zeros))
    return _store(context, builder, signature, values, total, signature.args[2].literal_value)


@_implements(primitives.put_nibbles, types.none)
def _put_nibbles(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pairs = builder.bitcast(*_words(context, builder, signature, values, first=3), ir.VectorType(_BYTE, 8))
    low, high = builder.and_(pairs, _vector(_BYTE, [15] * 8)), builder.lshr(pairs, _vector(_BYTE, [4] * 8))
    row = builder.shuffle_vector(low, high, _vector(_INDEX, (n // 2 + n % 2 * 8 for n in range(16))))
    return _store(context, builder, signature, values, row, signature.args[2].literal_value)


@_implements(primitives.put_octal, types.none)
def _put_octal(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    number = builder.trunc(*_words(context, builder, signature, values, first=2), _INDEX)
    zeros = _vector(_INDEX, [0] * 8)
    copies = builder.shuffle_vector(builder.insert_element(zeros, number, _INDEX(0)), zeros, zeros)
    shifted = builder.lshr(copies, _vector(_INDEX, (15, 12, 9, 6, 3, 0, 0, 0)))
    row = builder.and_(builder.trunc(shifted, ir.VectorType(_BYTE, 8)), _vector(_BYTE, [7] * 8))
    return _store(context, builder, signature, values, row, 6)


@_implements(primitives.put_copy, types.none)
def _put_copy(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start, stop = (context.cast(builder, values[n], signature.args[n], types.int64) for n in (1, 2))
    out, source = (_address(context, builder, signature.args[n], values[n], start, _BYTE) for n in (0, 3))
    cgutils.raw_memcpy(builder, out, source, builder.sub(stop, start), 1)
    return context.get_dummy_value()


@_implements(primitives.prefetch, types.none)
def _prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    row, lines = _words(context, builder, signature, values, first=1)[0], signature.args[2].literal_value
    array = context.make_array(signature.args[0])(context, builder, values[0])
    data, stride = builder.bitcast(array.data, _BYTE.as_pointer()), builder.extract_value(array.strides, 0)
    shape = ir.FunctionType(ir.VoidType(), [data.type, _INDEX, _INDEX, _INDEX])
    hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
    for line in range(lines):
        address = builder.gep(data, [builder.add(builder.mul(row, stride), _WORD(64 * line))])
        # Data to write, into the nearest cache.
        builder.call(hint, [address, _INDEX(1), _INDEX(3), _INDEX(1)])
    return context.get_dummy_value()


@overload(primitives.when, jit_options=JIT_FLAGS, strict=False)  # type: ignore[untyped-decorator]
def _when(condition: Any, step: Any, g: Any, rules: Any) -> Any:
    def run(condition: Any, step: Any, g: Any, rules: Any) -> None:
        if condition:
            step(g, rules)

    return run


@overload(primitives.repeat, jit_options=JIT_FLAGS, strict=False)  # type: ignore[untyped-decorator]
def _repeat(condition: Any, step: Any, g: Any, rules: Any) -> Any:
    def run(condition: Any, step: Any, g: Any, rules: Any) -> None:
        while condition(g, rules):
            step(g, rules)

    return run


# Compiled code allocates nothing, so it makes each word when it is asked for.
@overload(chance.words_ahead, jit_options=JIT_FLAGS, strict=False)  # type: ignore[untyped-decorator]
def _words_ahead(key: Any, first: Any, count: Any) -> Any:
    return lambda key, first, count: (key, first)


@overload(chance.word_ahead, jit_options=JIT_FLAGS, strict=False)  # type: ignore[untyped-decorator]
def _word_ahead(words: Any, index: Any) -> Any:
    return lambda words, index: chance.random_word(words[0], words[1] + index)
