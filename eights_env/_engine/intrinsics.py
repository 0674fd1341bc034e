"""The LLVM code for `primitives` and `vectors`. None of it checks bounds."""

import operator
from collections.abc import Callable, Iterable
from functools import partial, reduce, wraps
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_builtin, models, overload, register_model

from eights_env._engine import chance, primitives, vectors

# No reference counting and no exceptions, so that everything inlines into one flat loop.
_FLAGS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
KERNEL_FLAGS = _FLAGS | {"nogil": True}
JIT_FLAGS = _FLAGS | {"forceinline": True, "no_rewrites": True}

_BIT, _BYTE, _INDEX, _WORD = (ir.IntType(bits) for bits in (1, 8, 32, 64))


class _Vector(types.Type):  # type: ignore[misc]
    """Numba's type for a vector. LLVM splits one into as many registers as the processor needs."""

    def __init__(self, lanes: int, dtype: Any = types.float32) -> None:
        self.lanes, self.dtype = lanes, dtype
        super().__init__(f"Vector({lanes}, {dtype})")


@register_model(_Vector)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.lanes))


def _constants(lane: Any, values: Iterable[int]) -> Any:
    return ir.VectorType(lane, len(lanes := list(values)))(lanes)


class _Call:
    """One call of an operation, with the steps that several operations share."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.kinds, self.result = signature.args, signature.return_type

    def cast(self, index: int, kind: Any = types.int64) -> Any:
        """Return an argument as a number of this type, or as a vector, in which a number fills every lane."""
        if not isinstance(kind, _Vector) or kind == self.kinds[index]:
            return self.context.cast(self.builder, self.values[index], self.kinds[index], kind)
        zeros = self.context.get_value_type(kind)(None)
        if isinstance(self.kinds[index], _Vector):
            convert = self.builder.fpext if kind.dtype == types.float64 else self.builder.fptrunc
            return convert(self.values[index], zeros.type)
        first = self.builder.insert_element(zeros, self.cast(index, kind.dtype), _INDEX(0))
        return self.pick(first, [0] * kind.lanes)

    def pick(self, vector: Any, lanes: Iterable[int]) -> Any:
        """Return these lanes of a vector. The lane after its last is zero."""
        return self.builder.shuffle_vector(vector, vector.type(None), _constants(_INDEX, lanes))

    def address(self, pointee: Any, offset: int = 0, array: int = 0) -> Any:
        """Return a pointer into an argument that is an array. The second argument is the flat index."""
        assert self.kinds[array].layout == "C"
        data = self.context.make_array(self.kinds[array])(self.context, self.builder, self.values[array]).data
        place = self.builder.add(self.cast(1), _WORD(offset))
        return self.builder.bitcast(self.builder.gep(data, [place]), pointee.as_pointer())

    def store(self, value: Any, offset: int = 0) -> None:
        self.builder.store(value, self.address(value.type, offset), align=1)

    def store_bytes(self, row: Any, count: int) -> None:
        """Write the first `count` bytes of a vector as two overlapping halves, each a power of two wide."""
        width = 1 << count.bit_length() - 1
        for offset in {0, count - width}:
            self.store(self.pick(row, range(offset, offset + width)), offset)

    def flags(self, index: int, lanes: int) -> Any:
        """Return an argument that is a bit mask as a vector of bits."""
        bits = self.builder.trunc(self.cast(index), ir.IntType(lanes))
        return self.builder.bitcast(bits, ir.VectorType(_BIT, lanes))

    def mask(self, flags: Any) -> Any:
        return self.builder.zext(self.builder.bitcast(flags, ir.IntType(flags.type.count)), _WORD)

    def lane(self, vector: Any, index: Any) -> Any:
        lane = self.builder.extract_element(vector, index)
        return self.context.cast(self.builder, lane, self.kinds[0].dtype, types.float64)

    def combine(self, how: str, first: Any, second: Any) -> Any:
        """Apply an LLVM instruction, or keep the lesser ("<") or greater (">") of each pair of lanes."""
        if how in ("<", ">"):
            return self.builder.select(self.builder.fcmp_ordered(how, first, second), first, second)
        return getattr(self.builder, how)(first, second, flags=["contract"])

    def llvm(self, name: str, result: Any, *arguments: Any) -> Any:
        """Call one of LLVM's own intrinsics."""
        shape = ir.FunctionType(result, [each.type for each in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, shape, name), arguments)


def _define(function: Any, result: Any, code: Callable[[_Call], Any], *operands: Any) -> None:
    """Register an operation. `result` is its Numba type, or a function of its arguments' types."""

    class Typing(templates.AbstractTemplate):  # type: ignore[misc]
        key = function
        prefer_literal = function is vectors.load or function.__module__ == primitives.__name__

        def generic(self, kinds: Any, keywords: Any) -> Any:
            kind = result if isinstance(result, types.Type) else result(*kinds)
            return None if kind is None else templates.signature(kind, *kinds)

    templates.infer_global(function)(Typing)
    for each in operands or [[types.VarArg(types.Any)]]:
        lower_builtin(function, *each)(lambda *given: code(_Call(*given)) or given[0].get_dummy_value())


def _where(call: _Call) -> Any:
    return call.builder.select(call.cast(0, types.boolean), *(call.cast(n, call.result) for n in (1, 2)))


def _least(call: _Call) -> Any:
    first, second = call.cast(0), call.cast(1)
    return call.builder.select(call.builder.icmp_signed("<", first, second), first, second)


def _nth_bit(call: _Call) -> Any:
    builder, mask, n = call.builder, call.cast(0), call.cast(1)
    if "+bmi2" in call.context.codegen().magic_tuple()[2]:
        return builder.cttz(call.llvm("llvm.x86.bmi.pdep.64", _WORD, builder.shl(_WORD(1), n), mask), _BIT(0))
    position = _WORD(0)
    for width in (32, 16, 8, 4, 2, 1):  # a binary search, for processors without that instruction
        lower = builder.ctpop(builder.and_(builder.lshr(mask, position), _WORD((1 << width) - 1)))
        is_higher = builder.icmp_signed(">=", n, lower)
        n = builder.select(is_higher, builder.sub(n, lower), n)
        position = builder.select(is_higher, builder.add(position, _WORD(width)), position)
    return position


def _put_bytes(call: _Call) -> None:
    call.store(call.builder.trunc(call.cast(3), ir.IntType(8 * call.kinds[2].literal_value)))


def _put_bits(call: _Call) -> None:
    total = zeros = _constants(_BYTE, [0] * 64)
    for index, weight in enumerate((1, 2, 4), 3):
        digits = call.builder.select(call.flags(index, 64), _constants(_BYTE, [weight] * 64), zeros)
        total = call.builder.or_(total, digits)
    call.store_bytes(total, call.kinds[2].literal_value)


def _put_nibbles(call: _Call) -> None:
    builder, pairs = call.builder, call.builder.bitcast(call.cast(3), ir.VectorType(_BYTE, 8))
    low, high = builder.and_(pairs, pairs.type([15] * 8)), builder.lshr(pairs, pairs.type([4] * 8))
    row = builder.shuffle_vector(low, high, _constants(_INDEX, (n // 2 + n % 2 * 8 for n in range(16))))
    call.store_bytes(row, call.kinds[2].literal_value)


def _put_octal(call: _Call) -> None:
    copies, octets = call.cast(2, _Vector(8, types.int32)), ir.VectorType(_BYTE, 8)
    shifted = call.builder.lshr(copies, _constants(_INDEX, (15, 12, 9, 6, 3, 0, 0, 0)))
    call.store_bytes(call.builder.and_(call.builder.trunc(shifted, octets), octets([7] * 8)), 6)


def _put_copy(call: _Call) -> None:
    count = call.builder.sub(call.cast(2), call.cast(1))
    cgutils.raw_memcpy(call.builder, call.address(_BYTE), call.address(_BYTE, array=3), count, 1)


def _prefetch(call: _Call) -> None:
    builder = call.builder
    array = call.context.make_array(call.kinds[0])(call.context, builder, call.values[0])
    data, stride = builder.bitcast(array.data, _BYTE.as_pointer()), builder.extract_value(array.strides, 0)
    for line in range(call.kinds[2].literal_value):
        address = builder.gep(data, [builder.add(builder.mul(call.cast(1), stride), _WORD(64 * line))])
        # Data to write, into the nearest cache.
        call.llvm("llvm.prefetch.p0", ir.VoidType(), address, _INDEX(1), _INDEX(3), _INDEX(1))


_define(primitives.where, lambda *kinds: types.float64 if types.float64 in kinds else types.int64, _where)
_define(primitives.least, types.int64, _least)
_define(primitives.as_index, types.int64, lambda call: call.builder.and_(call.cast(0), _WORD(255)))
_define(primitives.popcount, types.int64, lambda call: call.builder.ctpop(call.cast(0)))
_define(primitives.nth_bit, types.int64, _nth_bit)
_define(primitives.put_bytes, types.none, _put_bytes)
_define(primitives.put_bits, types.none, _put_bits)
_define(primitives.put_nibbles, types.none, _put_nibbles)
_define(primitives.put_octal, types.none, _put_octal)
_define(primitives.put_copy, types.none, _put_copy)
_define(primitives.prefetch, types.none, _prefetch)


def _when(condition: Any, step: Any, g: Any, rules: Any) -> None:
    if condition:
        step(g, rules)


def _repeat(condition: Any, step: Any, g: Any, rules: Any) -> None:
    while condition(g, rules):
        step(g, rules)


def _replace(function: Any, replacement: Any) -> None:
    """Compile `replacement` wherever a kernel calls `function`."""
    overload(function, jit_options=JIT_FLAGS, strict=False)(wraps(replacement)(lambda *kinds: replacement))


_replace(primitives.when, _when)
_replace(primitives.repeat, _repeat)
# Compiled code allocates nothing, so it makes each word when it is asked for.
_replace(chance.words_ahead, lambda key, first, count: (key, first))
_replace(chance.word_ahead, lambda words, index: chance.random_word(words[0], words[1] + index))


def _widest(*kinds: Any) -> _Vector | None:
    """Return the type of the widest vector among the arguments, or None if there is no vector."""
    found = [kind for kind in kinds if isinstance(kind, _Vector)]
    return max(found, key=lambda kind: kind.dtype.bitwidth, default=None)


def _load(call: _Call) -> Any:
    count, dtype = call.kinds[2].literal_value, call.kinds[0].dtype
    address = call.address(ir.VectorType(call.context.get_value_type(dtype), count))
    padded = call.pick(call.builder.load(address, align=1), (min(n, count) for n in range(call.result.lanes)))
    floats = call.context.get_value_type(call.result)
    return padded if dtype == types.float32 else call.builder.sitofp(padded, floats)


def _put(call: _Call) -> Any:
    for index, kind in enumerate(call.kinds[2]):
        number = call.builder.extract_value(call.values[2], index)
        call.store(call.context.cast(call.builder, number, kind, types.float32), index)
    return call.builder.add(call.cast(1), _WORD(len(call.kinds[2])))


def _select(call: _Call) -> Any:
    return call.builder.select(call.flags(0, call.result.lanes), *(call.cast(n, call.result) for n in (1, 2)))


def _above(call: _Call) -> Any:
    return call.mask(call.builder.fcmp_ordered(">", *(call.cast(n, _widest(*call.kinds)) for n in (0, 1))))


def _nonzero(call: _Call) -> Any:
    return call.mask(call.builder.fcmp_unordered("!=", call.values[0], call.values[0].type(None)))


def _index(call: _Call) -> Any:
    return call.lane(call.values[0], call.builder.and_(call.cast(1), _WORD(call.kinds[0].lanes - 1)))


def _of_rank(call: _Call) -> Any:
    builder, quarter = call.builder, call.context.get_value_type(call.result)
    ranks = builder.bitcast(cgutils.alloca_once_value(builder, call.values[0]), quarter.as_pointer())
    return builder.load(builder.gep(ranks, [builder.and_(call.cast(1), _WORD(15))]))


def _per_card(call: _Call) -> Any:
    by_suit = call.kinds[0].lanes == 4
    return call.pick(call.values[0], (card & 3 if by_suit else card >> 2 for card in range(vectors.LANES)))


def _converted(call: _Call) -> Any:
    return call.cast(0, call.result)


def _lane_by_lane(how: str, call: _Call) -> Any:
    return call.combine(how, call.cast(0, call.result), call.cast(1, call.result))


def _all_lanes(how: str, call: _Call) -> Any:
    vector = call.values[0]
    while half := vector.type.count // 2:
        vector = call.combine(how, call.pick(vector, range(half)), call.pick(vector, range(half, 2 * half)))
    return call.lane(vector, _INDEX(0))


def _in_order(how: str, groups: list[range], call: _Call) -> Any:
    return reduce(partial(call.combine, how), [call.pick(call.values[0], lanes) for lanes in groups])


_RANKS = [range(4 * rank, 4 * rank + 4) for rank in range(13)]
_SUITS = [range(suit, vectors.LANES, 4) for suit in range(4)]

_define(vectors.load, lambda array, start, count: _Vector(1 << (count.literal_value - 1).bit_length()), _load)
_define(vectors.store, types.none, lambda call: call.store(call.values[2]))
_define(vectors.put, types.int64, _put)
_define(vectors.double, lambda kind: _Vector(kind.lanes, types.float64), _converted)
_define(vectors.single, lambda kind: _Vector(kind.lanes), _converted)
_define(vectors.minimum, _widest, partial(_lane_by_lane, "<"))
_define(vectors.maximum, _widest, partial(_lane_by_lane, ">"))
_define(vectors.above, types.int64, _above)
_define(vectors.nonzero, types.int64, _nonzero)
_define(vectors.select, lambda *kinds: _widest(*kinds) or _Vector(vectors.LANES), _select)
_define(vectors.total, types.float64, partial(_all_lanes, "fadd"))
_define(vectors.product, types.float64, partial(_all_lanes, "fmul"))
_define(vectors.largest, types.float64, partial(_all_lanes, ">"))
_define(vectors.suit_sums, _Vector(4), partial(_in_order, "fadd", _RANKS))
_define(vectors.suit_products, _Vector(4), partial(_in_order, "fmul", _RANKS))
_define(vectors.rank_sums, _Vector(16), partial(_in_order, "fadd", _SUITS))
_define(vectors.of_rank, _Vector(4), _of_rank)
_define(vectors.per_card, _Vector(vectors.LANES), _per_card)
_define(operator.getitem, lambda kind, _: _widest(kind) and types.float64, _index, (_Vector, types.Integer))
for _name, _how in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _operands = (_Vector, types.Any), (types.Number, _Vector)
    _define(getattr(operator, _name), _widest, partial(_lane_by_lane, _how), *_operands)
