"""The array type, a test for gray, and the compiler settings that every kernel shares."""

import re
import sys
from collections.abc import Callable
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    # Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_COMPILED = re.compile(rb"\n@(kernel|bare_kernel|inlined|intrinsic)\b")


def kernel(function: Function, **options: bool) -> Function:
    """Compile a function with Numba on first use, cached on disk and free of the GIL."""
    import numba

    # Numba names its cache by this, and would not notice a change to a kernel in another file.
    function.__qualname__ += f"_{_digest_of_kernels(function.__module__.partition('.')[0])}"
    compiler = partial(numba.njit, nogil=True, **_OPTIONS, **options)
    try:
        return cast(Function, compiler(cache=True)(function))
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return cast(Function, compiler(cache=False)(function))


def bare_kernel(function: Function) -> Function:
    """Compile a `kernel` without reference counting, so it may not create or return an array.

    This shortens compiling, so every kernel of a first run is bare. For the same reason they call
    no NumPy function on arrays, and `min` and `max` only on two integers.
    """
    return kernel(function, _nrt=False)


def inlined(function: Function) -> Function:
    """Mark a function that only kernels call. It is copied into them, and not compiled alone."""
    import numba

    return cast(Function, numba.njit(inline="always")(function))


@cache
def _digest_of_kernels(package: str) -> str:
    """Return a digest of this file, and of a package's files that hold kernels."""
    folders = getattr(sys.modules[package], "__path__", ())
    sources = (path.read_bytes() for top in folders for path in sorted(Path(top).rglob("*.py")))
    kernels = [source for source in sources if _COMPILED.search(source)]
    return sha256(b"".join([Path(__file__).read_bytes(), *kernels])).hexdigest()[:8]


def is_gray(pixels: Array) -> bool:
    """Return whether all the planes of (rows, columns, planes) are equal."""
    columns, planes = pixels.shape[1:]
    same_pixel = np.arange(1, columns * planes) % planes > 0
    for top in range(0, len(pixels), 64):
        # Neighbours in memory compare several times as quickly as strided planes do.
        band = pixels[top : top + 64].reshape(-1, columns * planes)
        left, right = band[:, :-1], band[:, 1:]
        differ = left != right
        if band.dtype.kind == "f":
            differ &= ~(np.isnan(left) & np.isnan(right))
        if differ.any(0)[same_pixel].any():
            return False
    return True
