"""The container of everything fastvec saves: a safetensors file with a kind and a format version.

All metadata is JSON under the one key "fastvec". Tensors are streamed out and mapped back, because the
safetensors library copies them in both directions.
"""

import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastvec._files import StrPath, atomic_write, explain_os_errors
from fastvec.errors import FastvecError, FormatError, OptionError

Arrays = dict[str, NDArray[Any]]

_DTYPES = {"F64": "<f8", "I64": "<i8", "U64": "<u8", "F32": "<f4", "I32": "<i4", "U32": "<u4", "U8": "|u1"}
_DTYPE_NAMES = {code: name for name, code in _DTYPES.items()}
_MAX_HEADER_BYTES = 100_000_000  # The safetensors limit.
_WORD_END = b"\xff"  # Never part of UTF-8, so a word may hold any character.


def write_store(file: BinaryIO, kind: str, version: int, metadata: Mapping[str, Any], arrays: Arrays) -> None:
    """Write a store to an open file. Equal contents give equal bytes."""
    about = json.dumps({**metadata, "kind": kind, "version": version}, sort_keys=True)
    header: dict[str, Any] = {"__metadata__": {"fastvec": about}}
    # Widest items first keeps every tensor aligned.
    ordered = sorted(arrays.items(), key=lambda item: (-item[1].itemsize, item[0]))
    offset = 0
    for name, array in ordered:
        span = [offset, offset + array.nbytes]
        header[name] = {"dtype": _DTYPE_NAMES[array.dtype.str], "shape": array.shape, "data_offsets": span}
        offset += array.nbytes
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(len(text) + 8) % 64)
    file.write(len(text).to_bytes(8, "little") + text)
    for _, array in ordered:
        rows = np.atleast_1d(array)
        step = max(1, (1 << 22) // max(1, rows[:1].nbytes))
        for start in range(0, len(rows), step):
            file.write(rows[start : start + step].tobytes())


def save_store(path: StrPath, kind: str, version: int, metadata: Mapping[str, Any], arrays: Arrays) -> None:
    """Write a store atomically."""
    with atomic_write(path) as scratch, open(scratch, "wb") as file:
        write_store(file, kind, version, metadata, arrays)


@contextmanager
def open_store(path: StrPath, kind: str, version: int, name: str = "") -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Yield the metadata and the read-only mapped arrays of a store of this kind, up to this version.

    The arrays outlive the block. A missing key or a wrong type or value met inside it is reported as damage.
    """
    name = name or str(path)
    with explain_os_errors(f"read {name}"), open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        start = 8 + int.from_bytes(file.read(8), "little")
        if start > _MAX_HEADER_BYTES or file.read(1) != b"{":
            raise FormatError(f"{name} is not a fastvec {kind} file")
        if start > size:
            raise FormatError(f"{name} is cut short, inside its header")
        mapped = np.asarray(np.memmap(file, np.uint8, "r"))
    try:
        header = json.loads(mapped[8:start].tobytes())
        about = header.pop("__metadata__", {}).get("fastvec")
        if about is None:
            raise FormatError(f"{name} is a safetensors file, but not one that fastvec wrote")
        metadata = json.loads(about)
        if metadata["kind"] != kind:
            raise FormatError(f"{name} is a fastvec {metadata['kind']} file, not a fastvec {kind} file")
        if metadata["version"] > version:
            raise FormatError(
                f"{name} has format version {metadata['version']}, newer than this fastvec reads ({version}); "
                "upgrade fastvec"
            )
        yield metadata, {key: _tensor(name, mapped[start:], entry) for key, entry in header.items()}
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as cause:
        if isinstance(cause, FastvecError):
            raise
        raise FormatError(f"{name} is damaged ({type(cause).__name__}: {cause})") from cause


def _tensor(name: str, data: NDArray[np.uint8], entry: dict[str, Any]) -> NDArray[Any]:
    begin, end = entry["data_offsets"]
    dtype = np.dtype(_DTYPES[entry["dtype"]])
    if end > len(data):
        raise FormatError(f"{name} is cut short: it announces {end:,} bytes of data and holds {len(data):,}")
    if begin < 0 or end - begin != math.prod(entry["shape"]) * dtype.itemsize:
        raise ValueError("a tensor's shape and size disagree")
    return np.require(data[begin:end].view(dtype).reshape(entry["shape"]), requirements="A")


def pack_words(words: Sequence[str]) -> NDArray[np.uint8]:
    """Words as one tensor: each in UTF-8, followed by the byte 0xFF."""
    try:
        return np.frombuffer(_WORD_END.join([*map(str.encode, words), b""]), np.uint8)
    except UnicodeEncodeError as cause:
        raise OptionError(f"the word {cause.object!r} is not valid Unicode, so it cannot be saved") from cause


def unpack_words(packed: NDArray[np.uint8]) -> list[str]:
    return [word.decode() for word in packed.tobytes().split(_WORD_END)[:-1]]
