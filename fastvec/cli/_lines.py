"""Texts to answer, a line each, in order and in bounded memory."""

from collections.abc import Iterator
from functools import partial

from fastvec._io import OpenFile, to_utf8

_BYTES_AT_ONCE = 1 << 22


def line_batches(source: OpenFile, most: int, encoding: str, errors: str = "strict") -> Iterator[list[str]]:
    """Up to `most` lines at once. From a pipe, what has arrived is given without waiting for more."""
    held, chunks = bytearray(), source.chunks(_BYTES_AT_ONCE)
    if source.name == "standard input":
        chunks = iter(partial(source.stream.read1, _BYTES_AT_ONCE), b"")
    for chunk in to_utf8(chunks, source, encoding, errors):
        whole, end, rest = chunk.rpartition(b"\n")
        if end:
            lines = (held + whole + end).decode().replace("\r\n", "\n").split("\n")[:-1]
            yield from (lines[start : start + most] for start in range(0, len(lines), most))
            held.clear()
        held += rest
    if held:
        yield [held.decode()]
