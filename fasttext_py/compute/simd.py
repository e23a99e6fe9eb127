"""Explicit float32 vectors, which LLVM lowers to AVX-512, AVX2, SSE or NEON.

A `Lanes` value fills one register, or several side by side (a panel). Loads and stores take any
alignment and always move whole registers, so arrays need `LANES` floats of slack at their end.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

from fasttext_py.compute.llvm import (
    I8,
    I32,
    address,
    broadcast,
    call,
    constant,
    emit_prefetch,
    shuffle,
)
from fasttext_py.compute.memory import CACHE_LINE

_FEATURES = numba.config.CPU_FEATURES
LANES = 16 if "+avx512f" in (get_host_cpu_features() if _FEATURES is None else _FEATURES) else 8

_FLOAT = ir.FloatType()
_FLOATS = ir.VectorType(_FLOAT, LANES)
_INTEGERS = ir.VectorType(I32, LANES)


class Lanes(types.Type):
    """The numba type of `size` floats: whole registers, or a part of one."""

    def __init__(self, size: int) -> None:
        self.width = min(size, LANES)
        self.registers, self.vector = size // self.width, ir.VectorType(_FLOAT, self.width)
        super().__init__(name=f"Lanes({size})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.ArrayType(lanes.vector, lanes.registers))


_ONE = Lanes(LANES)


def padded(size: int) -> int:
    """`size` rounded up to whole registers."""
    return -(-size // LANES) * LANES


def _split(builder: Any, panel: Any) -> list[Any]:
    return [builder.extract_value(panel, index) for index in range(panel.type.count)]


def _join(builder: Any, registers: Sequence[Any]) -> Any:
    panel = ir.Constant(ir.ArrayType(registers[0].type, len(registers)), None)
    for index, register in enumerate(registers):
        panel = builder.insert_value(panel, register, index)
    return panel


def _pointers(
    context: Any, builder: Any, signature: Any, arguments: Any, panel: Lanes
) -> list[Any]:
    first = address(context, builder, signature, arguments, panel.vector)
    return [builder.gep(first, [I32(index)]) for index in range(panel.registers)]


def _fma(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    return call(builder, f"llvm.fmuladd.v{left.type.count}f32", left.type, [left, right, addend])


def _lanewise(operation: Callable[..., Any]) -> Any:
    """Make an intrinsic of an operation on registers. A scalar operand stands for all lanes."""

    def typed(*operands: Any) -> Any:
        result = next(operand for operand in operands if isinstance(operand, Lanes))

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            columns = [
                [broadcast(builder, argument, result.width)] * result.registers
                if argument.type == _FLOAT
                else _split(builder, argument)
                for argument in arguments
            ]
            return _join(builder, [operation(builder, *row) for row in zip(*columns, strict=True)])

        return result(*(o if o == result else types.float32 for o in operands)), emit

    by_arity = {
        1: lambda _, x: typed(x),
        2: lambda _, x, y: typed(x, y),
        3: lambda _, x, y, z: typed(x, y, z),
        4: lambda _, x, y, a, b: typed(x, y, a, b),
    }
    return intrinsic(by_arity[operation.__code__.co_argcount - 1])


def _if_less(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)


def _polynomial(builder: Any, x: Any, coefficients: Sequence[float]) -> Any:
    result = constant(_FLOATS, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = _fma(builder, result, x, constant(_FLOATS, coefficient))
    return result


def _exp(builder: Any, x: Any) -> Any:
    """e^x as 2^n * e^r, with x held within ±60 so that no later product is denormal."""
    low, high = constant(_FLOATS, -60.0), constant(_FLOATS, 60.0)
    x = _if_less(builder, x, low, low, x)
    x = _if_less(builder, high, x, high, x)
    # Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
    rounder = constant(_FLOATS, 1.5 * 2**23)
    rounded = _fma(builder, x, constant(_FLOATS, 1 / math.log(2)), rounder)
    remainder = _fma(builder, builder.fsub(rounded, rounder), constant(_FLOATS, -math.log(2)), x)
    exponent = builder.add(builder.bitcast(rounded, _INTEGERS), constant(_INTEGERS, 127))
    power = builder.bitcast(builder.shl(exponent, constant(_INTEGERS, 23)), _FLOATS)
    series = _polynomial(builder, remainder, [1 / math.factorial(n) for n in range(7)])
    return builder.fmul(series, power)


def _log(builder: Any, x: Any) -> Any:
    """ln x for a positive x = 2^n * m, with ln m = 2 atanh((m - 1) / (m + 1))."""
    bits = builder.bitcast(x, _INTEGERS)
    root_half = constant(_INTEGERS, 0x3F3504F3)
    exponent = builder.ashr(builder.sub(bits, root_half), constant(_INTEGERS, 23))
    scaled = builder.sub(bits, builder.shl(exponent, constant(_INTEGERS, 23)))
    mantissa, one = builder.bitcast(scaled, _FLOATS), constant(_FLOATS, 1.0)
    ratio = builder.fdiv(builder.fsub(mantissa, one), builder.fadd(mantissa, one))
    series = _polynomial(builder, builder.fmul(ratio, ratio), [2.0, 2 / 3, 2 / 5, 2 / 7])
    whole = builder.fmul(builder.sitofp(exponent, _FLOATS), constant(_FLOATS, math.log(2)))
    return _fma(builder, series, ratio, whole)


add = _lanewise(lambda builder, x, y: builder.fadd(x, y))
subtract = _lanewise(lambda builder, x, y: builder.fsub(x, y))
multiply = _lanewise(lambda builder, x, y: builder.fmul(x, y))
divide = _lanewise(lambda builder, x, y: builder.fdiv(x, y))
minimum = _lanewise(lambda builder, x, y: _if_less(builder, x, y, x, y))
maximum = _lanewise(lambda builder, x, y: _if_less(builder, y, x, x, y))
absolute = _lanewise(lambda builder, x: call(builder, f"llvm.fabs.v{LANES}f32", _FLOATS, [x]))
fma = _lanewise(_fma)
if_less = _lanewise(_if_less)
exp = _lanewise(_exp)
log = _lanewise(_log)


@intrinsic(prefer_literal=True)
def zeros(_: Any, size: Any) -> Any:
    """A panel of `size` zeros; `size` is a constant: 2, 4, or a multiple of `LANES`."""
    panel = Lanes(size.literal_value)
    return panel(size), lambda *_: ir.Constant(ir.ArrayType(panel.vector, panel.registers), None)


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One register with `value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _join(builder, [broadcast(builder, arguments[0], LANES)])

    return _ONE(types.float32), emit


@intrinsic
def lane_numbers(_: Any) -> Any:
    """One register holding 0, 1, 2, ..."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _join(builder, [ir.Constant(_FLOATS, [float(lane) for lane in range(LANES)])])

    return _ONE(), emit


def _emit_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointers = _pointers(context, builder, signature, arguments, signature.return_type)
    return _join(builder, [builder.load(pointer, align=1) for pointer in pointers])


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """One register from `array[at]` on."""
    return _ONE(array, types.intp), _emit_load


@intrinsic
def load_like(_: Any, array: Any, at: Any, panel: Any) -> Any:
    """As many floats as `panel` has, from `array[at]` on."""
    return panel(array, types.intp, panel), _emit_load


@intrinsic
def hashed(_: Any, key: Any, multipliers: Any, panel: Any) -> Any:
    """A multiplicative hash of `key` for each lane of `panel`, as a float below 2^31."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[1])(context, builder, arguments[1])
        first = builder.bitcast(array.data, _INTEGERS.as_pointer())
        keys, registers = broadcast(builder, arguments[0], LANES), []
        for index in range(panel.registers):
            factors = builder.load(builder.gep(first, [I32(index)]), align=4)
            halved = builder.lshr(builder.mul(keys, factors), constant(_INTEGERS, 1))
            registers.append(builder.sitofp(halved, _FLOATS))
        return _join(builder, registers)

    return panel(types.uint32, multipliers, panel), emit


def _prefetcher(for_writing: bool) -> Any:
    @intrinsic
    def prefetch(_: Any, array: Any, at: Any, panel: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            first = address(context, builder, signature, arguments, I8)
            n_bytes = 4 * panel.width * panel.registers
            for offset in (*range(0, n_bytes, CACHE_LINE), n_bytes - 1):
                emit_prefetch(builder, builder.gep(first, [I32(offset)]), for_writing)

        return types.void(array, types.intp, panel), emit

    return prefetch


# Ask for the cache lines that `load_like` would read, or `store` write. Any index is safe.
prefetch_like, claim_like = _prefetcher(for_writing=False), _prefetcher(for_writing=True)


@intrinsic
def store(_: Any, array: Any, at: Any, panel: Any) -> Any:
    """Write `panel` from `array[at]` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointers = _pointers(context, builder, signature, arguments, panel)
        for pointer, register in zip(pointers, _split(builder, arguments[2]), strict=True):
            builder.store(register, pointer, align=1)

    return types.void(array, types.intp, panel), emit


@intrinsic
def add_scaled(_: Any, array: Any, at: Any, scale: Any, panel: Any) -> Any:
    """Add `scale * panel` from `array[at]` on, a register at a time so that none is spilled."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        factor = broadcast(builder, arguments[2], panel.width)
        pointers = _pointers(context, builder, signature, arguments, panel)
        for pointer, register in zip(pointers, _split(builder, arguments[3]), strict=True):
            updated = _fma(builder, factor, register, builder.load(pointer, align=1))
            builder.store(updated, pointer, align=1)

    return types.void(array, types.intp, types.float32, panel), emit


def _reduction(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def reduce(_: Any, register: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            (lanes,) = _split(builder, arguments[0])
            while (half := lanes.type.count // 2) > 0:
                lower = shuffle(builder, lanes, lanes, range(half))
                lanes = combine(
                    builder, lower, shuffle(builder, lanes, lanes, range(half, 2 * half))
                )
            return builder.extract_element(lanes, I32(0))

        return types.float32(_ONE), emit

    return reduce


total = _reduction(lambda builder, x, y: builder.fadd(x, y))
largest = _reduction(lambda builder, x, y: _if_less(builder, y, x, x, y))


@intrinsic
def store_totals(_: Any, array: Any, at: Any, four_registers: Any) -> Any:
    """Write the totals of four registers from `array[at]` on. They share their shuffles."""

    def fold_pair(builder: Any, first: Any, second: Any, pattern: Sequence[int]) -> Any:
        # Each shuffle stays inside groups of four lanes, which processors do in one cycle.
        picks = [group + lane for group in range(0, LANES, 4) for lane in pattern]
        partners = [pick + 2 for pick in picks]
        return builder.fadd(*(shuffle(builder, first, second, p) for p in (picks, partners)))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        a, b, c, d = (_split(builder, panel)[0] for panel in _split(builder, arguments[2]))
        pairs = [fold_pair(builder, x, y, (0, LANES, 1, LANES + 1)) for x, y in ((a, b), (c, d))]
        groups = fold_pair(builder, pairs[0], pairs[1], (0, 1, LANES, LANES + 1))
        totals = shuffle(builder, groups, groups, range(4))
        for group in range(4, LANES, 4):
            totals = builder.fadd(totals, shuffle(builder, groups, groups, range(group, group + 4)))
        builder.store(totals, address(context, builder, signature, arguments, totals.type), align=1)

    return types.void(array, types.intp, four_registers), emit


@intrinsic
def lanes_above(_: Any, register: Any, limit: Any) -> Any:
    """A bit for each lane that exceeds `limit` or is NaN."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (lanes,) = _split(builder, arguments[0])
        above = builder.fcmp_unordered(">", lanes, broadcast(builder, arguments[1], LANES))
        return builder.zext(builder.bitcast(above, ir.IntType(LANES)), ir.IntType(64))

    return types.uint64(_ONE, types.float32), emit
