"""Numba decorators that keep a function's type.

Kernels allocate nothing: callers pass their scratch space. That lets Numba leave out reference
counting, which would otherwise cost more than the short loops here, and halves compile time.
"""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath. A process that compiles a kernel and one that loads it run differently optimised
# copies of its subroutines, and they must round alike. So sums that matter are vectorised by hand.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
_INTERNAL: dict[str, Any] = {"no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and cache on disk."""
    # Numba notices edits to the kernel's own file only, not to the subroutines compiled into it.
    function.__qualname__ += f"_{_checksum(Path(function.__code__.co_filename).parent):08x}"
    try:
        compiled = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    return cast(Function, compiled)


def subroutine(function: Function) -> Function:
    """Compile as part of the kernels, in the same folder, that call it. Python cannot call it."""
    return cast(Function, numba.njit(**_OPTIONS, **_INTERNAL)(function))


def inlined(function: Function) -> Function:
    """A subroutine so short that passing it arrays would cost as much as its work."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS, **_INTERNAL)(function))


@cache
def _checksum(folder: Path) -> int:
    return zlib.crc32(b"".join(file.read_bytes() for file in sorted(folder.glob("*.py"))))
