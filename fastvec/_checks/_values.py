"""Checks of options and arguments. Each returns the value as a plain Python one."""

import math
import re
from collections.abc import Collection
from numbers import Integral, Real

import numpy as np

from fastvec.errors import OptionError

MAX_THREADS = 1024
MAX_WINDOW = 10_000


def check_int(name: str, value: object, low: int, high: int | None = None) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= low and (high is None or number <= high):
            return number
    span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise OptionError(f"{name} must be a whole number {span}, not {value!r}")


def check_float(name: str, value: object, low: float, high: float = math.inf, *, above: bool = False) -> float:
    """A finite number in [low, high], or in (low, high] with `above`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and (number > low if above else number >= low) and number <= high:
            return number
    span = f"{'above' if above else 'of at least'} {low:g}" + (f" and at most {high:g}" if high < math.inf else "")
    raise OptionError(f"{name} must be a number {span}, not {value!r}")


def check_flag(name: str, value: object) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise OptionError(f"{name} must be True or False, not {value!r}")


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise OptionError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_window(name: str, value: object, high: int) -> tuple[int, int]:
    """An int or `(left, right)`, as `(left, right)`."""
    if not isinstance(value, tuple | list):
        reach = check_int(name, value, 1, high)
        return reach, reach
    if len(value) != 2:
        raise OptionError(f"{name} must be a whole number or (left, right), not {value!r}")
    left, right = (check_int(f"each side of {name}", side, 0, high) for side in value)
    if left + right == 0:
        raise OptionError(f"{name} must reach at least one word, not {value!r}")
    return left, right


def parse_bytes(name: str, value: object) -> int:
    """A number of bytes, or a size such as "200MB" (10^6) or "1.5GiB" (2^30)."""
    if not isinstance(value, str):
        return check_int(name, value, 1)
    match = re.fullmatch(r"\s*(\d{1,18}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", value.lower())
    if not match:
        raise OptionError(f"{name} must be a size such as '500MB' or '2GB', not {value!r}")
    number, prefix, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))
