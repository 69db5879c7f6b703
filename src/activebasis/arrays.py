"""The array type, and the compiler settings that every kernel shares."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function with Numba on first use, cached on disk and free of the GIL."""
    import numba

    # Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
    relaxed = {"reassoc", "contract", "arcp", "nsz"}
    compiler = numba.njit(cache=True, nogil=True, fastmath=relaxed, error_model="numpy")
    return cast(Function, compiler(function))
