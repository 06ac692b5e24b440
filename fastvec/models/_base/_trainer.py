"""What the runner needs from a model's training, and what training leaves behind."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fastvec._io import Arrays
from fastvec._text import Phrases
from fastvec.errors import CorpusError

# report(words, terms, loss): the words or records just trained, the terms of the objective, and their summed loss.
# Any thread may call it. It raises if the loss is not finite.
Report = Callable[[int, int, float], None]


def nothing_learned() -> CorpusError:
    return CorpusError(
        "nothing was learned, since no two words shared a window: a line needs two words that reach "
        "min_count, and a very small corpus needs a model with sample=0"
    )


@dataclass(frozen=True)
class Learned:
    """All that a model needs to give its vectors and to go on learning. Nothing here is changed later."""

    words: list[str]
    counts: NDArray[np.int64] | None
    arrays: Arrays
    tokenizer: str | None = None
    phrases: Phrases | None = None

    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr(self.words).encode())
        for name in sorted(self.arrays):
            digest.update(np.ascontiguousarray(self.arrays[name]).data)
        return digest.hexdigest()[:16]


class Trainer(Protocol):
    """One run over one corpus. An epoch is `pieces` numbered pieces, done in order.

    With several ranks every method is collective, and each rank reports only its own work.
    """

    pieces: int
    words_per_epoch: int  # Over all ranks.
    unit: str  # What the progress bar counts.
    loss_limit: float  # An epoch whose mean loss is above this has diverged.

    def advance(self, epoch: int, start: int, pause: Callable[[], bool], report: Report) -> int:
        """Train from piece `start` until the epoch ends or `pause()` is true; return the first piece not done.

        `pause` is false until something has been reported. With several ranks it is collective.
        """

    def identity(self) -> dict[str, Any]:
        """What, beside the options, a checkpoint must share with this run: at least {"corpus": fingerprint}."""

    def state(self) -> Arrays:
        """Everything that `advance` changes, to be saved by rank 0 or overwritten on resuming."""

    def learned(self, final: bool) -> Learned:
        """The model as it stands, without changing what training does next. It may share memory only if `final`."""
