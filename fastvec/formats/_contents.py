"""What a vector file holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastvec._text import Phrases, Subwords

if TYPE_CHECKING:
    from fastvec._text import StaticTokenizer


@dataclass(frozen=True, eq=False)
class Debiasing:
    """The record of one debiasing step; `details` is JSON.

    A vector x composed for an unseen word becomes u = (x / |x|) @ projection.T + offset. That is scaled to
    length |x| if `details["keep_length"]`, and otherwise multiplied by |x|.
    """

    method: str
    details: dict[str, Any]
    fitted_words: tuple[str, ...] = ()
    projection: NDArray[Any] | None = None
    offset: NDArray[Any] | None = None


@dataclass(frozen=True)
class Extras:
    """What only the native format keeps, beside the counts."""

    tokenizer: str | None = None
    phrases: Phrases | None = None
    subwords: Subwords | None = None
    debiasing: tuple[Debiasing, ...] = ()
    static: "StaticTokenizer | None" = None


@dataclass(frozen=True, eq=False)
class Contents:
    """Unique words, and a finite float32 row for each."""

    words: Sequence[str]
    matrix: NDArray[np.float32]
    counts: NDArray[np.int64] | None = None
    extras: Extras = Extras()
