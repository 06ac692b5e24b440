"""What each epoch did, and how far a run has come."""

from dataclasses import dataclass, field
from typing import Any

from fastvec._io import Number, Table, Tabular


@dataclass(frozen=True)
class Epoch:
    """`loss` is the mean over the terms of the objective. For GloVe, `words` counts co-occurrence records.

    `sent_bytes` is what one rank of a distributed run gave the others.
    """

    loss: float
    seconds: float
    words: int
    sent_bytes: int = 0

    @property
    def words_per_second(self) -> float:
        return self.words / max(self.seconds, 1e-9)


class History(Tabular, list[Epoch]):
    """A list of epochs that prints and saves as a table."""

    def _table(self) -> Table:
        rows = [
            (number, Number(epoch.loss, ".4f"), Number(epoch.seconds, ".2f"), Number(epoch.words_per_second, ",.0f"))
            for number, epoch in enumerate(self, 1)
        ]
        return Table([("epoch", "loss", "seconds", "words/s"), *rows], left=0)


@dataclass
class Tally:
    words: int = 0
    terms: int = 0
    loss: float = 0.0

    def add(self, words: int, terms: int, loss: float) -> None:
        self.words += words
        self.terms += terms
        self.loss += loss

    @property
    def mean_loss(self) -> float:
        return self.loss / max(self.terms, 1)


@dataclass
class Position:
    """How far a run has come. `piece`, `tally`, `seconds` and `sent_bytes` belong to the epoch under way."""

    history: list[Epoch] = field(default_factory=list)
    piece: int = 0
    tally: Tally = field(default_factory=Tally)
    seconds: float = 0.0
    sent_bytes: int = 0
    finished: bool = False

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Position":
        parts: dict[str, Any] = {
            "history": [Epoch(**epoch) for epoch in saved["history"]],
            "tally": Tally(**saved["tally"]),
        }
        return cls(**(saved | parts))
