"""The compiled twins of `primitives`. None checks bounds: offsets come from the observation's layout."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_builtin, overload

from eights_env._engine import primitives

# No reference counting and no exceptions, so that everything inlines into one flat loop.
OPTIONS = {"_nrt": False, "error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True}

_BIT, _BYTE, _INDEX, _WORD = (ir.IntType(bits) for bits in (1, 8, 32, 64))


def _twin(primitive: Any, result: Any) -> Callable[[Any], Any]:
    """Register LLVM code for a primitive. `result` is its Numba type, or a function of the arguments' types."""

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


@_twin(primitives.where, _chosen_type)
def _where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    yes, no = (context.cast(builder, values[n], signature.args[n], signature.return_type) for n in (1, 2))
    return builder.select(context.cast(builder, values[0], signature.args[0], types.boolean), yes, no)


@_twin(primitives.least, types.int64)
def _least(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    first, second = _words(context, builder, signature, values)
    return builder.select(builder.icmp_signed("<", first, second), first, second)


@_twin(primitives.popcount, types.int64)
def _popcount(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.ctpop(*_words(context, builder, signature, values))


@_twin(primitives.nth_bit, types.int64)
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


@_twin(primitives.put_bytes, types.none)
def _put_bytes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start, _, word = _words(context, builder, signature, values, first=1)
    lump = ir.IntType(8 * signature.args[2].literal_value)
    address = _address(context, builder, signature.args[0], values[0], start, lump)
    builder.store(builder.trunc(word, lump), address, align=1)
    return context.get_dummy_value()


@_twin(primitives.put_bits, types.none)
def _put_bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start, _, *masks = _words(context, builder, signature, values, first=1)
    count = signature.args[2].literal_value
    row = ir.VectorType(_BYTE, 64)
    total = row([0] * 64)
    for weight, mask in zip((1, 2, 4), masks, strict=True):
        bits = builder.bitcast(mask, ir.VectorType(_BIT, 64))
        total = builder.or_(total, builder.select(bits, row([weight] * 64), row([0] * 64)))
    kept = builder.shuffle_vector(total, total, ir.VectorType(_INDEX, count)(list(range(count))))
    builder.store(kept, _address(context, builder, signature.args[0], values[0], start, kept.type), align=1)
    return context.get_dummy_value()


@_twin(primitives.put_all, types.none)
def _put_all(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    out, source = (_address(context, builder, signature.args[n], values[n], _WORD(0), _BYTE) for n in (0, 1))
    cgutils.raw_memcpy(builder, out, source, _WORD(signature.args[1].nitems), 1)
    return context.get_dummy_value()


@overload(primitives.when, jit_options=OPTIONS, strict=False)  # type: ignore[untyped-decorator]
def _when(condition: Any, step: Any, g: Any, rules: Any) -> Any:
    def run(condition: Any, step: Any, g: Any, rules: Any) -> None:
        if condition:
            step(g, rules)

    return run


@overload(primitives.repeat, jit_options=OPTIONS, strict=False)  # type: ignore[untyped-decorator]
def _repeat(condition: Any, step: Any, g: Any, rules: Any) -> Any:
    def run(condition: Any, step: Any, g: Any, rules: Any) -> None:
        while condition(g, rules):
            step(g, rules)

    return run
