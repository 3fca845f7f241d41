"""Bitsets of 64-bit words for numba. LLVM picks each processor's own instructions for the counts."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from flowcore.kernels import also_in_python, step

ZERO, ONE, FULL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)


@intrinsic
def popcount(typing_context: Any, word: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


@intrinsic
def lowest_bit(typing_context: Any, word: Any = None) -> Any:
    """The position of the lowest set bit; 64 for an empty word."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(types.uint64), generate


@intrinsic
def prefetch(typing_context: Any, array: Any = None, index: Any = None) -> Any:
    """Start to load an element of a contiguous array into the cache, and go on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        byte_pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte_pointer, flag, flag, flag])
        # The flags say: for reading, into every level, as data.
        operands = [builder.bitcast(address, byte_pointer), flag(0), flag(3), flag(1)]
        builder.call(get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), operands)

    return types.void(array, index), generate


@also_in_python
def words_for(bits: int) -> int:
    return (bits + 63) >> 6


@step
def bit(position: int) -> np.uint64:
    """The mask of a position within its word."""
    return ONE << np.uint64(position & 63)


@step
def has_bit(bitsets: np.ndarray, row: int, position: int) -> bool:
    return bitsets[row, position >> 6] & bit(position) != ZERO


@step
def flip_bit(bitsets: np.ndarray, row: int, position: int) -> None:
    bitsets[row, position >> 6] ^= bit(position)
