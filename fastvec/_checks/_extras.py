"""Optional dependencies."""

import importlib
from types import ModuleType

from fastvec.errors import MissingExtraError


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or raise an error that names the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as cause:
        raise MissingExtraError(
            f"this needs {module}, which cannot be imported ({cause}); install the '{extra}' extra, "
            f'fastvec[{extra}]: in a checkout, pip install ".[{extra}]"'
        ) from cause
