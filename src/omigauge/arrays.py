"""Names for the array types in signatures."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# The element types are for the reader: NumPy's stubs widen them after nearly every operation.
Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]
