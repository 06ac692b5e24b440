"""The options of the task models. Defaults were chosen on validation splits of the data in docs/tasks.md."""

from dataclasses import KW_ONLY, InitVar, dataclass

from fastvec._checks import Options, check_choice, check_flag, check_float, check_int, check_window
from fastvec.errors import OptionError
from fastvec.vectors import Vectors


@dataclass(frozen=True)
class _Vectors(Options):
    """The arguments that may be given by position come from the bases, in order."""

    vectors: InitVar[Vectors | None] = None


@dataclass(frozen=True)
class _Encoder(_Vectors):
    encoder: str = "average"


@dataclass(frozen=True)
class TaskOptions(_Vectors):
    finetune: bool = False
    _: KW_ONLY
    random_vectors: bool = False
    hidden: int = 96
    dropout: float = 0.2
    epochs: int = 15
    patience: int = 2
    validation: float = 0.1
    batch_size: int = 64
    learning_rate: float = 3e-3
    seed: int = 0
    device: str = "cpu"
    progress: bool | None = None

    def __post_init__(self, vectors: Vectors | None) -> None:
        self._set(
            finetune=check_flag("finetune", self.finetune),
            random_vectors=check_flag("random_vectors", self.random_vectors),
            hidden=check_int("hidden", self.hidden, 1, 4096),
            dropout=check_float("dropout", self.dropout, 0, 0.9),
            epochs=check_int("epochs", self.epochs, 1),
            patience=check_int("patience", self.patience, 1),
            validation=check_float("validation", self.validation, 0, 0.5),
            batch_size=check_int("batch_size", self.batch_size, 1),
            learning_rate=check_float("learning_rate", self.learning_rate, 0, 1, above=True),
            seed=check_int("seed", self.seed, 0, 2**63 - 1),
            device=str(self.device),
            progress=None if self.progress is None else check_flag("progress", self.progress),
        )

    @property
    def trains_vectors(self) -> bool:
        return self.finetune or self.random_vectors


@dataclass(frozen=True, kw_only=True)
class SentimentOptions(TaskOptions, _Encoder):
    weighting: str = "labels"

    def __post_init__(self, vectors: Vectors | None) -> None:
        super().__post_init__(vectors)
        check_choice("encoder", self.encoder, ("average", "lstm"))
        check_choice("weighting", self.weighting, ("labels", "none"))


@dataclass(frozen=True, kw_only=True)
class TaggerOptions(TaskOptions):
    dropout: float = 0.3
    epochs: int = 25
    patience: int = 5
    batch_size: int = 16
    learning_rate: float = 6e-3


@dataclass(frozen=True, kw_only=True)
class LanguageOptions(TaskOptions):
    context: int | tuple[int, int] = 4
    dim: int | None = None
    min_count: int = 5
    max_vocab: int | None = 20_000
    tokenizer: str | None = None
    encoding: str = "utf-8"
    finetune: bool = True
    hidden: int = 128
    dropout: float = 0.0
    epochs: int = 2
    patience: int = 1
    validation: float = 0.02
    batch_size: int = 1024

    def __post_init__(self, vectors: Vectors | None) -> None:
        super().__post_init__(vectors)
        sides = check_window("context", self.context, 100)
        self._set(
            context=sides if isinstance(self.context, tuple | list) else (sides[0], 0),
            dim=None if self.dim is None else check_int("dim", self.dim, 1, 4096),
            min_count=check_int("min_count", self.min_count, 1),
            max_vocab=None if self.max_vocab is None else check_int("max_vocab", self.max_vocab, 1),
        )
        if callable(self.tokenizer):
            raise OptionError("a saved model cannot hold a function as its tokenizer; pass lists of tokens instead")
        if self.tokenizer is not None:
            check_choice("tokenizer", self.tokenizer, ("whitespace", "words"))

    @property
    def sides(self) -> tuple[int, int]:
        return check_window("context", self.context, 100)
