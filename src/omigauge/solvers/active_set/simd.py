"""A 256-bit vector type for Numba: 4 doubles or 8 singles, on any processor that LLVM knows.

The loops of the solver are tens to hundreds of values long. Vectorised by the compiler, they spend
as long on alias checks and leftovers as on arithmetic. Nothing here checks bounds.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types
from numba.core import cgutils
from numba.core.datamodel.models import PrimitiveModel

from omigauge.arrays import Floats

# Numba's extension interface has no types.
_Type: Any = types.Type
_intrinsic: Any = extending.intrinsic


def aligned(shape: tuple[int, ...], dtype: type = np.float64) -> Floats:
    """An uninitialised array that starts on a cache line, so that loads do not straddle two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, dtype=np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


class _Vector(_Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.lanes = dtype, 256 // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


def _model(manager: Any, vector: _Vector) -> Any:
    element = manager.lookup(vector.dtype).get_value_type()
    return PrimitiveModel(manager, vector, ir.VectorType(element, vector.lanes))


extending.register_model(_Vector)(_model)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = signature.args[0]
    data = context.make_array(array)(context, builder, arguments[0]).data
    vector = context.get_value_type(_Vector(array.dtype))
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


def _load(_: Any, array: Any, index: Any) -> Any:
    """The vector that starts at `array[index]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return (_Vector(array.dtype)(array, types.intp), emit) if array.layout == "C" else None


def _store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector from `array[index]` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    signature = types.void(array, types.intp, _Vector(array.dtype))
    return (signature, emit) if array.layout == "C" else None


def _spread(_: Any, value: Any) -> Any:
    """A vector with `value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)(None)
        for lane in range(signature.return_type.lanes):
            vector = builder.insert_element(vector, arguments[0], ir.IntType(32)(lane))
        return vector

    return _Vector(value)(value), emit


def _fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0].type
        name = f"llvm.fmuladd.v{a.lanes}f{a.dtype.bitwidth}"
        kind = ir.FunctionType(vector, [vector] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return a(a, a, a), emit


def _total(_: Any, a: Any, b: Any) -> Any:
    """The sum of all lanes of two vectors."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, half = builder.fadd(*arguments), a.lanes
        while half := half // 2:
            swap = ir.VectorType(ir.IntType(32), a.lanes)([i ^ half for i in range(a.lanes)])
            vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, swap))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return a.dtype(a, a), emit


def _peek(_: Any, address: Any) -> Any:
    """The double at an address."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], ir.DoubleType().as_pointer()), align=1)

    return types.float64(types.intp), emit


load, store, spread, fused, total = map(_intrinsic, (_load, _store, _spread, _fused, _total))
peek = _intrinsic(_peek)
