"""The hot loops. They take checked arrays, release the GIL and return counters."""

import importlib
import importlib.util
from collections.abc import Callable
from typing import Any

from fastvec._checks import require

BACKENDS = ("native", "numba")

if importlib.util.find_spec("fastvec._kernels.isa") is None:
    raise ImportError(
        "fastvec was imported from a checkout whose kernels are not compiled, and which hides any installed copy; "
        "run `pip install -e .` there, or start Python in another folder"
    )


def load(name: str, backend: str) -> Any:
    """The module of a kernel family, such as "training.glove"; both back ends have the same signatures."""
    if backend == "numba":
        require("numba", "numba")
        name += "_numba"
    return importlib.import_module(f"fastvec._kernels.{name}")


def jit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba's `njit`, without the GIL, and with a cache on disk if there is a folder that it can write to."""
    numba = require("numba", "numba")

    def compile(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(nogil=True, cache=True, **options)(function)
        except RuntimeError:
            return numba.njit(nogil=True, **options)(function)

    return compile
