"""The container of everything fastvec saves: a safetensors file with a kind and a format version.

All metadata is JSON under the one key "fastvec". Tensors are streamed out and mapped back, because the
safetensors library copies them in both directions. The last four bytes are the tensor "checksum": the CRC-32 of all
that comes before, header included. It is checked against the layout that this module would write, so a file that
another program rewrote with equal contents passes. Vectors have none, since opening them must not read them.
"""

import json
import math
import mmap
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import repeat
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastvec._io._mapping import mapping_of
from fastvec._io._names import StrPath
from fastvec._io._open import open_file
from fastvec._io._signatures import refuse_known_kind
from fastvec._io._write import write_file
from fastvec.errors import FastvecError, FormatError, OptionError

Arrays = dict[str, NDArray[Any]]
Tensors = Mapping[str, NDArray[Any] | list[NDArray[Any]]]  # A list is one tensor's blocks of rows.
Store = tuple[dict[str, Any], Arrays]

_DTYPES = {"F64": "<f8", "I64": "<i8", "U64": "<u8", "F32": "<f4", "I32": "<i4", "U32": "<u4", "U8": "|u1"}
_DTYPE_NAMES = {code: name for name, code in _DTYPES.items()}
_MAX_HEADER_BYTES = 100_000_000  # The safetensors limit.
_SPAN_BYTES = 1 << 21
_OPENERS = {"vectors": "load", "model": "load_model", "classifier": "Classifier.load", "index": "Index.load"}
_CHECKSUM = "checksum"
_WORD_END = b"\xff"  # Never part of UTF-8, so a word may hold any character.


def write_tensors(
    file: BinaryIO, tensors: Mapping[str, Sequence[NDArray[Any]]], metadata: dict[str, str], checksum: bool = False
) -> None:
    """Write a safetensors file, each tensor from its blocks of rows. Equal contents give equal bytes."""
    crc = 0
    for data in map(bytes, _serialized(tensors, metadata, checksum)):  # Copied, in case a tensor is being changed.
        file.write(data)
        if checksum:
            crc = zlib.crc32(data, crc)
    if checksum:
        file.write(crc.to_bytes(4, "little"))


def _serialized(
    tensors: Mapping[str, Sequence[NDArray[Any]]], metadata: dict[str, str], checksum: bool
) -> Iterator[bytes | memoryview]:
    """All of a file but for the value of its checksum."""
    header: dict[str, Any] = {"__metadata__": metadata} if metadata else {}
    # Widest items first keeps every tensor aligned.
    ordered = sorted(tensors.items(), key=lambda item: (-item[1][0].itemsize, item[0]))
    start = 0
    for name, blocks in ordered:
        first = blocks[0]
        end = start + sum(block.nbytes for block in blocks)
        shape = (sum(map(len, blocks)), *first.shape[1:]) if first.ndim else ()
        header[name] = {"dtype": _DTYPE_NAMES[first.dtype.str], "shape": shape, "data_offsets": [start, end]}
        start = end
    if checksum:
        header[_CHECKSUM] = {"dtype": "U8", "shape": [4], "data_offsets": [start, start + 4]}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(len(text) + 8) % 64)
    yield len(text).to_bytes(8, "little") + text
    for _, blocks in ordered:
        for rows in map(np.atleast_1d, blocks):
            for span in mapped_spans(rows) if rows.size else ():
                yield rows[span].ravel().view(np.uint8).data


def write_store(
    file: BinaryIO, kind: str, version: int, metadata: Mapping[str, Any], arrays: Tensors, checksum: bool = False
) -> None:
    # Named twice, so that no single fault in the header turns the check off.
    about = {**metadata, "kind": kind, "version": version} | ({_CHECKSUM: "crc32"} if checksum else {})
    tensors = {name: array if isinstance(array, list) else [array] for name, array in arrays.items()}
    write_tensors(file, tensors, {"fastvec": json.dumps(about, sort_keys=True)}, checksum)


def save_store(
    path: StrPath, kind: str, version: int, metadata: Mapping[str, Any], arrays: Tensors, checksum: bool = True
) -> None:
    with write_file(path) as file:
        write_store(file, kind, version, metadata, arrays, checksum)


def open_store(path: StrPath, kind: str, version: int, mmap: bool = True) -> AbstractContextManager[Store]:
    with open_file(path) as file:
        return read_store(file.mapped(mmap=mmap), file.name, kind, version)


@contextmanager
def read_store(mapped: NDArray[np.uint8], name: str, kind: str, version: int) -> Iterator[Store]:
    """Yield the metadata and the read-only mapped arrays of a store of this kind, up to this version.

    The arrays outlive the block. A missing key or a wrong type or value met inside it is reported as damage.
    """
    start = 8 + int.from_bytes(mapped[:8].tobytes(), "little")
    if start > _MAX_HEADER_BYTES or mapped[8:9].tobytes() != b"{":
        refuse_known_kind(name, mapped[:512].tobytes())
        raise FormatError(f"{name} is not a fastvec {kind} file")
    if start > len(mapped):
        raise FormatError(f"{name} is cut short, inside its header")
    try:
        header = json.loads(mapped[8:start].tobytes())
        about = header.pop("__metadata__", {}).get("fastvec")
        if about is None:
            raise _foreign(name, header)
        metadata = json.loads(about)
        if metadata["kind"] != kind:
            advice = f"; fastvec.{opener} opens it" if (opener := _OPENERS.get(metadata["kind"])) else ""
            raise FormatError(f"{name} is a fastvec {metadata['kind']} file, not a fastvec {kind} file{advice}")
        if metadata["version"] > version:
            raise FormatError(
                f"{name} has format version {metadata['version']}, newer than this fastvec reads ({version}); "
                "upgrade fastvec"
            )
        arrays = {key: _tensor(name, mapped[start:], entry) for key, entry in header.items()}
        if _CHECKSUM in metadata or _CHECKSUM in arrays:
            stored = arrays.pop(_CHECKSUM).tobytes()
            crc = 0
            for data in _serialized({key: [array] for key, array in arrays.items()}, {"fastvec": about}, True):
                crc = zlib.crc32(data, crc)
            if crc.to_bytes(4, "little") != stored:
                raise FormatError(f"{name} is damaged: its bytes do not match their checksum; use another copy")
        yield metadata, arrays
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as cause:
        if isinstance(cause, FastvecError):
            raise
        raise FormatError(f"{name} is damaged ({type(cause).__name__}: {cause})") from cause


def _foreign(name: str, header: dict[str, Any]) -> FormatError:
    if name.endswith("model.safetensors") and header.keys() & {"embeddings", "embedding.weight"}:
        folder = os.path.dirname(name).removesuffix("0_StaticEmbedding") or "."
        return FormatError(
            f"{name} holds only the weights of a static model (model2vec or sentence-transformers), without its "
            f"tokens; open its folder, {folder}, with fastvec.load"
        )
    return FormatError(
        f"{name} is a safetensors file, but not one that fastvec wrote; "
        "a program that rewrites one of fastvec's must keep its metadata"
    )


def mapped_spans(array: NDArray[Any]) -> Iterator[slice]:
    """Spans of rows that cover an array. If it maps a file read-only, the pages that were read are handed back."""
    mapping = mapping_of(array)
    step = max(1, _SPAN_BYTES // max(1, array[:1].nbytes))
    for start in range(0, len(array), step):
        yield slice(start, start + step)
        if mapping is not None and memoryview(mapping).readonly and hasattr(mmap, "MADV_DONTNEED"):
            with suppress(OSError):  # The process has locked its memory.
                mapping.madvise(mmap.MADV_DONTNEED)


def _tensor(name: str, data: NDArray[np.uint8], entry: dict[str, Any]) -> NDArray[Any]:
    begin, end = entry["data_offsets"]
    dtype = np.dtype(_DTYPES[entry["dtype"]])
    if end > len(data):
        raise FormatError(f"{name} is cut short: it announces {end:,} bytes of data and holds {len(data):,}")
    if begin < 0 or end - begin != math.prod(entry["shape"]) * dtype.itemsize:
        raise ValueError("a tensor's shape and size disagree")
    return np.require(data[begin:end].view(dtype).reshape(entry["shape"]), requirements="A")


def pack_words(words: Sequence[str], errors: str = "strict") -> NDArray[np.uint8]:
    """Words as one tensor: each in UTF-8, followed by the byte 0xFF."""
    try:
        return np.frombuffer(_WORD_END.join([*map(str.encode, words, repeat("utf-8"), repeat(errors)), b""]), np.uint8)
    except UnicodeEncodeError as cause:
        raise OptionError(f"the word {cause.object!r} is not valid Unicode, so it cannot be saved") from cause


def unpack_words(packed: NDArray[np.uint8], errors: str = "strict") -> list[str]:
    return [word.decode("utf-8", errors) for word in packed.tobytes().split(_WORD_END)[:-1]]
