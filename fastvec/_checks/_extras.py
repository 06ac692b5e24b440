"""Packages that may be absent: those of the extras, and on a small server all but NumPy."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from fastvec.errors import MissingExtraError

_PACKAGES = {"sklearn": "scikit-learn", "smart_open": "smart-open[lz4,zst]"}  # Where pip's name is not the module's.


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or raise an error that names the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as cause:
        cure = f"install the '{extra}' extra, fastvec[{extra}]: in a checkout, pip install \".[{extra}]\""
        if module == "tokenizers":  # All that a small server needs for a static model.
            cure = f'run pip install "tokenizers", or {cure}'
        if extra == "gensim" and sys.version_info >= (3, 14):
            cure = f"gensim 4.4 does not build on this Python, so use Python 3.13 or older, and {cure}"
        raise MissingExtraError(f"this needs {module}, which cannot be imported ({cause}); {cure}") from cause


@contextmanager
def naming_missing() -> Iterator[None]:
    """Goes around each import of a dependency of the plain install, which `pip install --no-deps` leaves out."""
    try:
        yield
    except ModuleNotFoundError as cause:
        module = (cause.name or "fastvec").partition(".")[0]
        if module == "fastvec":
            raise
        package = _PACKAGES.get(module, module)
        raise MissingExtraError(
            f'this needs {package}, which is not installed; run pip install "{package}", '
            "or install fastvec without --no-deps"
        ) from cause
