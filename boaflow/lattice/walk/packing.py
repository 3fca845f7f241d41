"""Pack the bits of a word that a mask selects into its low end.

Most x86 processors have an instruction for that. Arm, and AMD before Zen 3, where it is slow, use the
shifts of Hacker's Delight (section 7-4), which are worked out once for a mask and serve many words.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core.cgutils import get_or_insert_function
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from flowcore.bits import ONE
from flowcore.kernels import step

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_PROCESSOR = config.CPU_NAME or binding.get_host_cpu_name()
HAS_INSTRUCTION = "+bmi2" in _FEATURES.split(",") and _PROCESSOR not in ("bdver4", "znver1", "znver2")


@intrinsic
def _pext(typing_context: Any, word: Any = None, mask: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * 2)
        return builder.call(get_or_insert_function(builder.module, kind, "llvm.x86.bmi.pext.64"), arguments)

    return types.uint64(types.uint64, types.uint64), generate


@step
def _next_move(mask: np.uint64, gaps: np.uint64, distance: int) -> tuple[np.uint64, np.uint64, np.uint64]:
    odd = gaps
    for shift in (1, 2, 4, 8, 16, 32):
        odd ^= odd << np.uint64(shift)
    moving = odd & mask
    return moving, mask ^ moving | moving >> np.uint64(distance), gaps & ~odd


@step
def _shifts_for(mask: np.uint64) -> tuple:
    """Which bits move right by 1, 2, 4, ... places, and then the mask."""
    by_1, moved, gaps = _next_move(mask, ~mask << ONE, 1)
    by_2, moved, gaps = _next_move(moved, gaps, 2)
    by_4, moved, gaps = _next_move(moved, gaps, 4)
    by_8, moved, gaps = _next_move(moved, gaps, 8)
    by_16, moved, gaps = _next_move(moved, gaps, 16)
    return by_1, by_2, by_4, by_8, by_16, _next_move(moved, gaps, 32)[0], mask


@step
def _shifted(word: np.uint64, shifts: tuple) -> np.uint64:
    word &= shifts[6]
    for k in range(6):
        moving = word & shifts[k]
        word = word ^ moving | moving >> np.uint64(1 << k)
    return word


@step
def _itself(mask: np.uint64) -> np.uint64:
    return mask


# Use as `packed(word, packing_for(mask))`.
packing_for, packed = (_itself, _pext) if HAS_INSTRUCTION else (_shifts_for, _shifted)
