"""The options of everything that reads a corpus."""

import codecs
import os
from dataclasses import dataclass

from fastvec._checks import MAX_THREADS, Options, check_flag, check_int, parse_bytes
from fastvec._io import StrPath, check_encoding
from fastvec._parallel import usable_cpus
from fastvec._text import Tokenizer, resolve_tokenizer
from fastvec.errors import OptionError

MIN_MEMORY_BYTES = 16_000_000


@dataclass(frozen=True, kw_only=True)
class CorpusOptions(Options):
    """How text becomes words, and what may be spent on it."""

    min_count: int = 5
    max_vocab: int | None = None
    tokenizer: Tokenizer = "whitespace"
    encoding: str = "utf-8"
    errors: str = "strict"
    phrases: bool = False
    memory: str | int = "2GB"
    temp_dir: StrPath | None = None
    threads: int | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        self._set(
            min_count=check_int("min_count", self.min_count, 1, 2**62),
            max_vocab=None if self.max_vocab is None else check_int("max_vocab", self.max_vocab, 1),
            phrases=check_flag("phrases", self.phrases),
            memory=self.memory if isinstance(self.memory, str) else self.memory_bytes,
            threads=None if self.threads is None else check_int("threads", self.threads, 1, MAX_THREADS),
            progress=None if self.progress is None else check_flag("progress", self.progress),
        )
        if self.memory_bytes < MIN_MEMORY_BYTES:
            raise OptionError(f"memory must be at least '16MB', not {self.memory!r}")
        if not isinstance(self.temp_dir, str | os.PathLike | None):
            raise OptionError(f"temp_dir must be the path of a folder, not {self.temp_dir!r}")
        resolve_tokenizer(self.tokenizer)
        _check_codec(self.encoding, self.errors)

    @property
    def memory_bytes(self) -> int:
        return parse_bytes("memory", self.memory)

    @property
    def thread_count(self) -> int:
        return self.threads or usable_cpus()

    @property
    def ranks_cut_lines(self) -> bool:
        """Whether ranks may share a very long line, at the cost of the few pairs that span each cut."""
        return False


def _check_codec(encoding: str, errors: str) -> None:
    check_encoding(encoding)
    try:
        codecs.lookup_error(errors)(UnicodeDecodeError("utf-8", b"\xff", 0, 1, "a trial"))
    except UnicodeDecodeError:
        pass
    except (LookupError, TypeError, ValueError):
        raise OptionError(f"errors must be a handler such as 'strict', 'replace' or 'ignore', not {errors!r}") from None
