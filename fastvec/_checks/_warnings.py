"""Warnings that point at the line that called fastvec, however deep they arise."""

import sys
import warnings
from types import FrameType

from fastvec.errors import FastvecWarning


def warn(message: str | Warning) -> None:
    """A `str` becomes a `FastvecWarning`. The outermost of our frames counts, since others' code may lie between."""
    frame: FrameType | None = sys._getframe()
    depth = outermost = 0
    while frame is not None:
        depth += 1
        if frame.f_globals.get("__name__", "").partition(".")[0] == "fastvec":
            outermost = depth
        frame = frame.f_back
    warnings.warn(message, FastvecWarning, stacklevel=outermost + 1)
