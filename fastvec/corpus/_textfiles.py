"""Files, pipes and standard input, read as chunks of valid UTF-8. Each rank reads its own share."""

import codecs
import io
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from fastvec._team import Team
from fastvec.corpus._blocks import BLOCK_BYTES, not_unicode
from fastvec.corpus._options import CorpusOptions
from fastvec.errors import CorpusError, FastvecError, FileError, MissingFileError

STANDARD_INPUT = Path("-")
_COMPRESSED = {".bz2", ".gz", ".lz4", ".xz", ".zst"}
_LINE_END = re.compile(rb"[\r\n]")
_WORD_END = re.compile(rb"\s")
_TURN_BYTES = 4096
_HEAD_BYTES = 8192


class UnreadableCorpusError(CorpusError, FileError):
    """A corpus file or folder cannot be read."""


class MissingCorpusError(UnreadableCorpusError, MissingFileError):
    """A corpus file or folder does not exist."""


@contextmanager
def reading(name: object) -> Iterator[None]:
    try:
        yield
    except (FastvecError, MemoryError):
        raise
    except (FileNotFoundError, NotADirectoryError) as cause:
        raise MissingCorpusError(f"cannot read the corpus {name}: no such file or folder") from cause
    except Exception as cause:  # Each decompressor has exceptions of its own.
        reason = getattr(cause, "strerror", None) or cause
        raise UnreadableCorpusError(f"cannot read the corpus {name}: {reason}") from cause


@dataclass(frozen=True)
class TextFile:
    path: Path
    size: int | None  # None for a pipe, which can be read only once.

    def __str__(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else str(self.path)

    @property
    def compressed(self) -> bool:
        return self.path.suffix.lower() in _COMPRESSED

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if self.path == STANDARD_INPUT:
            yield sys.stdin.buffer if hasattr(sys.stdin, "buffer") else io.BytesIO(sys.stdin.read().encode())
            return
        with open(self.path, "rb") as raw:
            if not self.compressed:
                yield raw
                return
            from smart_open.compression import compression_wrapper

            with compression_wrapper(raw, "rb", compression=self.path.suffix.lower()) as stream:
                yield stream

    def chunks(self, start: int = 0, stop: int = sys.maxsize) -> Iterator[bytes]:
        with reading(self), self.open() as stream:
            if start:
                stream.seek(start)
            while chunk := stream.read(min(BLOCK_BYTES, stop - start)):
                start += len(chunk)
                yield chunk

    def share_start(self, position: int, cut_lines: bool) -> int:
        """The first start of a line at or after `position`, or the end of the file.

        With `cut_lines`, the start of a word will do where the next block holds no line end.
        """
        if position == 0:
            return 0
        position -= 1
        for chunk in self.chunks(position):
            if found := _LINE_END.search(chunk) or (_WORD_END.search(chunk) if cut_lines else None):
                return position + found.end()
            position += len(chunk)
        return position


def read_files(files: list[TextFile], options: CorpusOptions, team: Team) -> Iterator[bytes]:
    """This rank's lines. Laid end to end, the files are cut into one range of bytes for each rank."""
    total = sum(file.size or 0 for file in files)
    low, high = total * team.rank // team.size, total * (team.rank + 1) // team.size
    is_utf8 = codecs.lookup(options.encoding).name in ("utf-8", "utf-8-sig")
    end = 0
    for file in files:
        size = file.size or 0
        begin, end = end, end + size
        whole = partial(_decode, file.chunks(), file, 0, options)
        if team.size == 1:
            yield from whole()
        elif file.size is None:
            yield from _take_turns(_from_first_rank(whole(), team), team)
        elif is_utf8 and not file.compressed:
            if max(begin, low) < min(end, high):
                start = file.share_start(max(begin, low) - begin, options.ranks_cut_lines)
                stop = file.share_start(min(end, high) - begin, options.ranks_cut_lines)
                yield from _decode(file.chunks(start, stop), file, start, options)
        elif 4 * size * team.size > total:  # Too large to give to one rank, and it has no known line starts.
            yield from _take_turns(whole(), team)
        elif size and low <= begin + size // 2 < high:
            yield from whole()


def _from_first_rank(chunks: Iterator[bytes], team: Team) -> Iterator[bytes]:
    while (chunk := team.broadcast(next(chunks, None) if team.rank == 0 else None)) is not None:
        yield chunk


def _take_turns(chunks: Iterable[bytes], team: Team) -> Iterator[bytes]:
    """Of a text that all ranks see, keep one run of whole lines in every `team.size`."""
    turn = 0
    for chunk in chunks:
        start = 0
        while start < len(chunk):
            found = _LINE_END.search(chunk, start + _TURN_BYTES)
            stop = found.end() if found else len(chunk)
            if turn % team.size == team.rank:
                yield chunk[start:stop]
            turn += found is not None
            start = stop


def _decode(chunks: Iterator[bytes], file: TextFile, position: int, options: CorpusOptions) -> Iterator[bytes]:
    """UTF-8 without a byte order mark, and with a line end after it. `position` is where the chunks start."""
    name = codecs.lookup(options.encoding).name.removesuffix("-sig")
    decoder = codecs.getincrementaldecoder(name)(options.errors)
    while True:
        chunk = text = next(chunks, b"")
        try:
            if not (name == "utf-8" and chunk.isascii() and not decoder.getstate()[0]):
                text = decoder.decode(chunk, final=not chunk).encode()
        except UnicodeDecodeError as cause:
            place = _place(file, position + len(chunk) - len(cause.object) + cause.start, name)
            raise CorpusError(
                f"{place}: not {name.upper()} text ({cause.reason}); if it is text, set encoding to what it was "
                "saved in, such as 'cp1252' or 'utf-16', or set errors to 'replace'"
            ) from None
        except UnicodeEncodeError as cause:
            raise not_unicode(cause) from None
        except UnicodeError as cause:
            raise CorpusError(f"{file}: {cause}; set encoding to what it was saved in, such as 'utf-16-le'") from None
        checked = len(text) if options.errors == "strict" else _HEAD_BYTES if position == 0 else 0
        if (nul := text.find(0, 0, checked)) >= 0:
            raise CorpusError(
                f"{_place(file, position + nul, name) if text is chunk else file}: a NUL byte, so this is a binary "
                "file, not text; if it is UTF-16 text, set encoding to 'utf-16'"
            )
        if not chunk:
            yield text + b"\n"
            return
        yield text if position else text.removeprefix(codecs.BOM_UTF8)
        position += len(chunk)


def _place(file: TextFile, position: int, encoding: str) -> str:
    if file.size is None or "\n".encode(encoding) != b"\n":
        return f"{file}, byte {position:,}"
    line = 1 + sum(chunk.count(b"\n") for chunk in file.chunks(0, position))
    return f"{file}, line {line} (byte {position:,})"
