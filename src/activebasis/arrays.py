"""The array type, and the compiler settings that every kernel shares."""

import sys
from collections.abc import Callable
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function with Numba on first use, cached on disk and free of the GIL."""
    import numba

    # Numba names its cache by this, and would not notice a change to a kernel in another file.
    function.__qualname__ += f"_{_digest_of_kernels(function.__module__.partition('.')[0])}"
    # Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
    relaxed = {"reassoc", "contract", "arcp", "nsz"}
    compiler = partial(numba.njit, nogil=True, fastmath=relaxed, error_model="numpy")
    try:
        return cast(Function, compiler(cache=True)(function))
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return cast(Function, compiler(cache=False)(function))


@cache
def _digest_of_kernels(package: str) -> str:
    """Return a digest of this file, and of a package's files that hold kernels."""
    folders = getattr(sys.modules[package], "__path__", ())
    sources = (path.read_bytes() for top in folders for path in sorted(Path(top).rglob("*.py")))
    kernels = [source for source in sources if b"@kernel" in source]
    return sha256(b"".join(kernels)).hexdigest()[:8]
