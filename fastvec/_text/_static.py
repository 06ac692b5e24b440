"""The tokenizer of a static sentence model, and the rules by which its library takes the mean."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastvec._checks import require
from fastvec.errors import FormatError


@dataclass(frozen=True, eq=False)
class StaticTokenizer:
    """`definition` holds the bytes of a tokenizer.json. A token's row is that of the word which spells it.

    A text gets `prompt` in front, is cut to `max_characters`, is tokenised, and is cut to its first `max_tokens` (or
    its last, with `keep_last`). Then the token `dropped` is left out. The mean is scaled to length 1 if `normalize`,
    and rounded to float16 if `half`.
    """

    definition: NDArray[np.uint8]
    prompt: str = ""
    max_characters: int | None = None
    max_tokens: int | None = None
    keep_last: bool = False
    dropped: int | None = None
    normalize: bool = False
    half: bool = False

    def __post_init__(self) -> None:
        numbers = (self.max_characters, self.max_tokens, self.dropped)
        if not all(number is None or (type(number) is int and 0 <= number < 1 << 62) for number in numbers):
            raise ValueError("a limit on the length of texts is not a whole number from 0 up")
        if not isinstance(self.prompt, str) or {type(self.keep_last), type(self.normalize), type(self.half)} != {bool}:
            raise TypeError("an option of the tokenizer has the wrong type")

    def __getstate__(self) -> dict[str, Any]:
        return {"definition": self.definition, **self.rules()}

    def rules(self) -> dict[str, Any]:
        """All but the definition, as JSON."""
        return {field.name: getattr(self, field.name) for field in fields(self)[1:]}

    @cached_property
    def parsed(self) -> Any:
        """The `tokenizers.Tokenizer`, which neither pads nor cuts."""
        tokenizers = require("tokenizers", "hub")
        with tokenizer_errors():
            tokenizer = tokenizers.Tokenizer.from_buffer(self.definition.tobytes())
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        return dict(self.parsed.get_vocab())

    def with_rules(self, **rules: Any) -> "StaticTokenizer":
        """A copy that need not parse the definition again."""
        changed = replace(self, **rules)
        vars(changed).update(parsed=self.parsed, vocabulary=self.vocabulary)
        return changed


@contextmanager
def tokenizer_errors() -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException as cause:  # The library raises bare Exceptions, and its panics are not even that.
        raise FormatError(f"the model's tokenizer is damaged, or too new for this tokenizers ({cause})") from cause
