"""Reading a user's text file."""

import os
import sys
from pathlib import Path

from fastvec._files import StrPath, explain_os_errors
from fastvec.errors import FormatError, OptionError


def read_text(path: StrPath, encoding: str) -> str:
    """The file, or standard input for `-`, without a byte order mark and with every line end as LF."""
    with explain_os_errors(f"read {path}"):
        data = sys.stdin.buffer.read() if os.fspath(path) == "-" else Path(path).read_bytes()
    cure = "name its encoding, such as cp1252 or utf-16, with encoding= or --encoding"
    try:
        text = data.decode(encoding)
    except LookupError as cause:
        raise OptionError(f"{encoding!r} is not a known text encoding") from cause
    except UnicodeDecodeError as cause:
        line = data.count(b"\n", 0, cause.start) + 1
        raise FormatError(f"{path}, line {line}: not valid {encoding}; {cure}") from cause
    if "\0" in text:
        raise FormatError(f"{path} holds NUL bytes, so it is not {encoding} text; {cure}")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
