"""The array type, and the compiler settings that every kernel shares."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function with Numba on first use, cached on disk and free of the GIL."""
    import numba

    # Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
    relaxed = {"reassoc", "contract", "arcp", "nsz"}
    compiler = partial(numba.njit, nogil=True, fastmath=relaxed, error_model="numpy")
    try:
        return cast(Function, compiler(cache=True)(function))
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return cast(Function, compiler(cache=False)(function))
