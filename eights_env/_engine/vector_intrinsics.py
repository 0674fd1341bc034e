"""The LLVM code for `vectors`. LLVM splits a vector into as many registers as the processor needs."""

import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model

from eights_env._engine import vectors

_INDEX, _WORD = ir.IntType(32), ir.IntType(64)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int, dtype: Any = types.float32) -> None:
        self.lanes, self.dtype = lanes, dtype
        super().__init__(f"Vector({lanes}, {dtype})")


@register_model(_Vector)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(
            manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.lanes)
        )


class _Call:
    """One call of an operation, with the steps that several operations share."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.kinds, self.result = signature.args, signature.return_type

    def cast(self, index: int, kind: Any) -> Any:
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
        order = ir.VectorType(_INDEX, len(chosen := list(lanes)))(chosen)
        return self.builder.shuffle_vector(vector, vector.type(None), order)

    def address(self, pointee: Any) -> Any:
        """Return a pointer into the first argument, an array, at the flat index that is the second."""
        assert self.kinds[0].layout == "C"
        data = self.context.make_array(self.kinds[0])(self.context, self.builder, self.values[0]).data
        return self.builder.bitcast(self.builder.gep(data, [self.cast(1, types.int64)]), pointee.as_pointer())

    def mask(self, flags: Any) -> Any:
        return self.builder.zext(self.builder.bitcast(flags, ir.IntType(flags.type.count)), _WORD)

    def number(self, lane: Any) -> Any:
        return self.context.cast(self.builder, lane, self.kinds[0].dtype, types.float64)


def _common(*kinds: Any) -> _Vector | None:
    """Return the type of the widest vector among the arguments, or None if there is no vector."""
    found = [kind for kind in kinds if isinstance(kind, _Vector)]
    return max(found, key=lambda kind: kind.dtype.bitwidth, default=None)


def _define(function: Any, result: Callable[..., Any], code: Callable[[_Call], Any], *operands: Any) -> None:
    """Register an operation. `result` gives its type from those of its arguments."""

    class Typing(templates.AbstractTemplate):  # type: ignore[misc]
        key = function
        prefer_literal = function is vectors.load

        def generic(self, kinds: Any, keywords: Any) -> Any:
            kind = result(*kinds)
            return None if kind is None else templates.signature(kind, *kinds)

    templates.infer_global(function)(Typing)
    for each in operands or [[types.VarArg(types.Any)]]:
        lower_builtin(function, *each)(lambda *arguments: code(_Call(*arguments)))


def _load(call: _Call) -> Any:
    count, dtype = call.kinds[2].literal_value, call.kinds[0].dtype
    stored = call.builder.load(
        call.address(ir.VectorType(call.context.get_value_type(dtype), count)), align=1
    )
    padded = call.pick(stored, (min(lane, count) for lane in range(call.result.lanes)))
    floats = call.context.get_value_type(call.result)
    return padded if dtype == types.float32 else call.builder.sitofp(padded, floats)


def _store(call: _Call) -> Any:
    call.builder.store(call.values[2], call.address(call.values[2].type), align=1)
    return call.context.get_dummy_value()


def _put(call: _Call) -> Any:
    first = call.address(ir.FloatType())
    for index, kind in enumerate(call.kinds[2]):
        number = call.context.cast(
            call.builder, call.builder.extract_value(call.values[2], index), kind, types.float32
        )
        call.builder.store(number, call.builder.gep(first, [_WORD(index)]))
    return call.builder.add(call.cast(1, types.int64), _WORD(len(call.kinds[2])))


def _select(call: _Call) -> Any:
    bits = call.builder.trunc(call.cast(0, types.int64), ir.IntType(call.result.lanes))
    flags = call.builder.bitcast(bits, ir.VectorType(ir.IntType(1), call.result.lanes))
    return call.builder.select(flags, call.cast(1, call.result), call.cast(2, call.result))


def _above(call: _Call) -> Any:
    kind = _common(*call.kinds)
    return call.mask(call.builder.fcmp_ordered(">", call.cast(0, kind), call.cast(1, kind)))


def _nonzero(call: _Call) -> Any:
    return call.mask(call.builder.fcmp_unordered("!=", call.values[0], call.values[0].type(None)))


def _lane(call: _Call) -> Any:
    index = call.builder.and_(call.cast(1, types.int64), _WORD(call.kinds[0].lanes - 1))
    return call.number(call.builder.extract_element(call.values[0], index))


def _of_rank(call: _Call) -> Any:
    builder, quarter = call.builder, call.context.get_value_type(call.result)
    ranks = builder.bitcast(cgutils.alloca_once_value(builder, call.values[0]), quarter.as_pointer())
    return builder.load(builder.gep(ranks, [builder.and_(call.cast(1, types.int64), _WORD(15))]))


def _per_card(call: _Call) -> Any:
    by_suit = call.kinds[0].lanes == 4
    return call.pick(call.values[0], (card & 3 if by_suit else card >> 2 for card in range(vectors.LANES)))


def _combine(builder: Any, how: str, first: Any, second: Any) -> Any:
    """Apply an LLVM instruction, or keep the lesser ("<") or greater (">") of each pair of lanes."""
    if how in ("<", ">"):
        return builder.select(builder.fcmp_ordered(how, first, second), first, second)
    return getattr(builder, how)(first, second, flags=["contract"])


def _lane_by_lane(how: str) -> Callable[[_Call], Any]:
    return lambda call: _combine(call.builder, how, call.cast(0, call.result), call.cast(1, call.result))


def _all_lanes(how: str) -> Callable[[_Call], Any]:
    def code(call: _Call) -> Any:
        vector = call.values[0]
        while half := vector.type.count // 2:
            vector = _combine(
                call.builder, how, call.pick(vector, range(half)), call.pick(vector, range(half, 2 * half))
            )
        return call.number(call.builder.extract_element(vector, _INDEX(0)))

    return code


def _in_order(how: str, groups: list[range]) -> Callable[[_Call], Any]:
    return lambda call: reduce(
        lambda so_far, more: _combine(call.builder, how, so_far, more),
        [call.pick(call.values[0], lanes) for lanes in groups],
    )


_RANKS = [range(4 * rank, 4 * rank + 4) for rank in range(13)]
_SUITS = [range(suit, vectors.LANES, 4) for suit in range(4)]

_define(vectors.load, lambda array, start, count: _Vector(1 << (count.literal_value - 1).bit_length()), _load)
_define(vectors.store, lambda *_: types.none, _store)
_define(vectors.put, lambda *_: types.int64, _put)
_define(
    vectors.double, lambda kind: _Vector(kind.lanes, types.float64), lambda call: call.cast(0, call.result)
)
_define(vectors.single, lambda kind: _Vector(kind.lanes), lambda call: call.cast(0, call.result))
_define(vectors.minimum, _common, _lane_by_lane("<"))
_define(vectors.maximum, _common, _lane_by_lane(">"))
_define(vectors.above, lambda *_: types.int64, _above)
_define(vectors.nonzero, lambda _: types.int64, _nonzero)
_define(vectors.select, lambda *kinds: _common(*kinds) or _Vector(vectors.LANES), _select)
_define(vectors.total, lambda _: types.float64, _all_lanes("fadd"))
_define(vectors.product, lambda _: types.float64, _all_lanes("fmul"))
_define(vectors.largest, lambda _: types.float64, _all_lanes(">"))
_define(vectors.suit_sums, lambda _: _Vector(4), _in_order("fadd", _RANKS))
_define(vectors.suit_products, lambda _: _Vector(4), _in_order("fmul", _RANKS))
_define(vectors.rank_sums, lambda _: _Vector(16), _in_order("fadd", _SUITS))
_define(vectors.of_rank, lambda *_: _Vector(4), _of_rank)
_define(vectors.per_card, lambda _: _Vector(vectors.LANES), _per_card)
_define(operator.getitem, lambda kind, _: _common(kind) and types.float64, _lane, (_Vector, types.Integer))
for _name, _how in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(
        getattr(operator, _name), _common, _lane_by_lane(_how), (_Vector, types.Any), (types.Number, _Vector)
    )
