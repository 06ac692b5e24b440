"""The options of everything that reads a corpus."""

import codecs
import io
import os
from dataclasses import dataclass

from fastvec._checks import MAX_THREADS, check_flag, check_int, parse_bytes
from fastvec._files import StrPath
from fastvec._threads import usable_cpus
from fastvec.corpus._tokenizers import Tokenizer, resolve_tokenizer
from fastvec.errors import OptionError

MIN_MEMORY_BYTES = 16_000_000


@dataclass(frozen=True, kw_only=True)
class CorpusOptions:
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
        plain: dict[str, object] = {
            "min_count": check_int("min_count", self.min_count, 1, 2**62),
            "phrases": check_flag("phrases", self.phrases),
        }
        if self.max_vocab is not None:
            plain["max_vocab"] = check_int("max_vocab", self.max_vocab, 1)
        if self.threads is not None:
            plain["threads"] = check_int("threads", self.threads, 1, MAX_THREADS)
        if self.progress is not None:
            plain["progress"] = check_flag("progress", self.progress)
        if not isinstance(self.memory, str):
            plain["memory"] = self.memory_bytes
        if self.memory_bytes < MIN_MEMORY_BYTES:
            raise OptionError(f"memory must be at least '16MB', not {self.memory!r}")
        if not isinstance(self.temp_dir, str | os.PathLike | None):
            raise OptionError(f"temp_dir must be the path of a folder, not {self.temp_dir!r}")
        resolve_tokenizer(self.tokenizer)
        _check_codec(self.encoding, self.errors)
        for name, value in plain.items():
            object.__setattr__(self, name, value)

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
    try:
        codecs.lookup(encoding)
        io.TextIOWrapper(io.BytesIO(), encoding)  # Refuses codecs that do not give text, such as "hex".
    except (LookupError, TypeError, ValueError):
        raise OptionError(f"encoding must be a text encoding such as 'utf-8' or 'cp1252', not {encoding!r}") from None
    try:
        codecs.lookup_error(errors)(UnicodeDecodeError("utf-8", b"\xff", 0, 1, "a trial"))
    except UnicodeDecodeError:
        pass
    except (LookupError, TypeError, ValueError):
        raise OptionError(f"errors must be a handler such as 'strict', 'replace' or 'ignore', not {errors!r}") from None
