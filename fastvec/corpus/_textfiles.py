"""Files, pipes and standard input, read as chunks of valid UTF-8. Each rank reads its own share."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fastvec._io import check_encoding, open_file, open_files, shrunk, split_packing, to_utf8
from fastvec._parallel import Team
from fastvec.corpus._blocks import BLOCK_BYTES
from fastvec.corpus._options import CorpusOptions
from fastvec.errors import CorpusError, FileError, FormatError, MissingFileError

_LINE_END = re.compile(rb"[\r\n]")
_WORD_END = re.compile(rb"\s")
_TURN_BYTES = 4096


class UnreadableCorpusError(CorpusError, FileError):
    """A corpus file or folder cannot be read."""


class MissingCorpusError(UnreadableCorpusError, MissingFileError):
    """A corpus file or folder does not exist."""


@contextmanager
def reading(name: object) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotADirectoryError) as cause:
        raise MissingCorpusError(f"cannot read the corpus {name}: no such file or folder") from cause
    except (OSError, FormatError) as cause:
        raise UnreadableCorpusError(str(cause)) from cause


@dataclass(frozen=True)
class TextFile:
    path: str
    size: int | None  # None for what the ranks cannot each open: a pipe, a URL, or one file of an archive.

    def text(self, options: CorpusOptions, start: int = 0, stop: int = sys.maxsize) -> Iterator[bytes]:
        """That range of the file, or of each file of an archive, with a line end after it."""
        with reading(self.path):
            for file in open_files(self.path):
                if file.size is not None and file.size < (self.size or 0):
                    raise shrunk(file.name)
                if start:
                    file.stream.seek(start)
                yield from to_utf8(
                    file.chunks(BLOCK_BYTES, stop - start), file, options.encoding, options.errors, start
                )
                yield b"\n"

    def share_start(self, position: int, cut_lines: bool) -> int:
        """The first start of a line at or after `position`, or the end of the file.

        With `cut_lines`, the start of a word will do where the next block holds no line end.
        """
        if position == 0:
            return 0
        position -= 1
        with reading(self.path), open_file(self.path) as file:
            file.stream.seek(position)
            for chunk in file.chunks(BLOCK_BYTES):
                if found := _LINE_END.search(chunk) or (_WORD_END.search(chunk) if cut_lines else None):
                    return position + found.end()
                position += len(chunk)
        return position


def read_files(files: list[TextFile], options: CorpusOptions, team: Team) -> Iterator[bytes]:
    """This rank's lines. Laid end to end, the files are cut into one range of bytes for each rank."""
    total = sum(file.size or 0 for file in files)
    low, high = total * team.rank // team.size, total * (team.rank + 1) // team.size
    is_utf8 = check_encoding(options.encoding) == "utf-8"
    end = 0
    for file in files:
        size = file.size or 0
        begin, end = end, end + size
        if team.size == 1:
            yield from file.text(options)
        elif file.size is None:
            yield from _take_turns(_from_first_rank(file.text(options), team), team)
        elif is_utf8 and not any(split_packing(file.path)[1:]):
            if max(begin, low) < min(end, high):
                start = file.share_start(max(begin, low) - begin, options.ranks_cut_lines)
                stop = file.share_start(min(end, high) - begin, options.ranks_cut_lines)
                yield from file.text(options, start, stop)
        elif 4 * size * team.size > total:  # Too large to give to one rank, and it has no known line starts.
            yield from _take_turns(file.text(options), team)
        elif size and low <= begin + size // 2 < high:
            yield from file.text(options)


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
