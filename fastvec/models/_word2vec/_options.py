"""The options of skip-gram and CBOW."""

from dataclasses import dataclass
from typing import ClassVar

from fastvec._checks import check_choice, check_flag, check_float, check_int
from fastvec.errors import OptionError
from fastvec.models._base import TrainingOptions, check_subwords

LOSSES = ("negative", "hierarchical", "softmax")  # In the order of the kernels' codes.
MAX_NEGATIVE = 10_000


@dataclass(frozen=True, kw_only=True)
class Word2VecOptions(TrainingOptions):
    whole_shards: ClassVar[int] = 4  # Where `deterministic` keeps whole copies of the model, so many.

    negative: int = 5
    ns_exponent: float = 0.75
    sample: float = 1e-3
    shrink_window: bool = True
    deterministic: bool = False
    loss: str = "negative"
    subwords: tuple[int, int] | None = None
    buckets: int = 2_000_000

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(
            negative=check_int("negative", self.negative, 1, MAX_NEGATIVE),
            ns_exponent=check_float("ns_exponent", self.ns_exponent, -10, 10),
            sample=check_float("sample", self.sample, 0, 1),
            shrink_window=check_flag("shrink_window", self.shrink_window),
            deterministic=check_flag("deterministic", self.deterministic),
            loss=check_choice("loss", self.loss, LOSSES),
            subwords=check_subwords(self.subwords),
            buckets=check_int("buckets", self.buckets, 1, 2**31 - 1),
        )
        if self.backend == "numba" and (self.loss != "negative" or self.subwords):
            lacking = "subwords" if self.subwords else f"loss={self.loss!r}"
            raise OptionError(f"backend='numba' does not have {lacking}; use backend='native'")
        if self.deterministic and self.distributed:
            raise OptionError("deterministic=True and distributed=True cannot be combined")

    @property
    def ranks_cut_lines(self) -> bool:
        return not self.phrases and not callable(self.tokenizer)


@dataclass(frozen=True, kw_only=True)
class CBOWOptions(Word2VecOptions):
    whole_shards: ClassVar[int] = 2  # Four cost CBOW 0.03 in analogies.

    learning_rate: float = 0.05
