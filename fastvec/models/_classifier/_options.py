"""The options of the classifier."""

from dataclasses import dataclass
from typing import Any, ClassVar

from fastvec._checks import check_choice, check_int
from fastvec.errors import OptionError
from fastvec.models._base import TrainingOptions, check_subwords

LOSSES = ("softmax", "hierarchical", "multilabel", "negative")
PREFIX = "__label__"
MAX_WORD_NGRAMS = 255


@dataclass(frozen=True, kw_only=True)
class ClassifierOptions(TrainingOptions):
    learning_rate: float = 0.1
    min_count: int = 1
    word_ngrams: int = 1
    subwords: tuple[int, int] | None = None
    buckets: int = 2_000_000
    loss: str = "softmax"
    negative: int = 5
    min_label_count: int = 1
    label_prefix: str = PREFIX

    # As class variables, these are no options here.
    window: ClassVar[int] = 5  # type: ignore[misc]
    phrases: ClassVar[bool] = False  # type: ignore[misc]
    backend: ClassVar[str] = "native"  # type: ignore[misc]
    distributed: ClassVar[bool] = False  # type: ignore[misc]

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(
            word_ngrams=check_int("word_ngrams", self.word_ngrams, 1, MAX_WORD_NGRAMS),
            subwords=check_subwords(self.subwords),
            buckets=check_int("buckets", self.buckets, 1, 2**31 - 1),
            loss=check_choice("loss", self.loss, LOSSES),
            negative=check_int("negative", self.negative, 1, 10_000),
            min_label_count=check_int("min_label_count", self.min_label_count, 1, 2**62),
        )
        prefix = self.label_prefix
        if not (isinstance(prefix, str) and prefix.isprintable() and prefix and " " not in prefix):
            raise OptionError(f"label_prefix must be text without spaces, such as {PREFIX!r}, not {prefix!r}")

    @staticmethod
    def inherited(initial: object) -> dict[str, Any]:
        return {name: value for name, value in TrainingOptions.inherited(initial).items() if name != "phrases"}
