"""What skip-gram, CBOW and GloVe have in common: fit, update, save and their results."""

import dataclasses
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from fastvec._checks import Configured
from fastvec._io import Arrays, StrPath, pack_words, save_store, unpack_words
from fastvec._parallel import SOLO, MpiTeam, Team
from fastvec._text import Phrases
from fastvec.errors import OptionError, TrainingError
from fastvec.models._base._checkpoint import Checkpoint
from fastvec.models._base._history import Epoch, History
from fastvec.models._base._options import OUR_NAMES, RUN_OPTIONS, TrainingOptions
from fastvec.models._base._runner import Runner, diverged
from fastvec.models._base._trainer import Learned, Trainer, nothing_learned
from fastvec.models._base._weights import all_finite
from fastvec.vectors import Vectors

MODEL_KIND, MODEL_VERSION = "model", 2

_UPDATE_OPTIONS = (
    *("epochs", "learning_rate", "min_count", "max_vocab", "tokenizer", "encoding", "errors", "distributed"),
    *RUN_OPTIONS,
)

Options = TypeVar("Options", bound=TrainingOptions)

_in_training: dict[int, object] = {}  # By id, and outside the models, which are copied and pickled.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_training.clear)


class Model(Configured, ABC, Generic[Options]):
    _name: ClassVar[str]
    _options_type: type[Options]
    _options: Options

    def __init__(self, **options: Any) -> None:
        self._options = self._options_type.parse(type(self).__name__, options)
        self._lacks_tokenizer = False
        self._adopt(None, [])

    @abstractmethod
    def _prepare(
        self, corpus: Any, options: Options, previous: Learned | None, team: Team
    ) -> AbstractContextManager[Trainer]:
        """Read the corpus and set up a run, which starts from `previous`, `options.initial` or random weights."""

    @abstractmethod
    def _word_vectors(self, learned: Learned) -> Vectors: ...

    @abstractmethod
    def _context_vectors(self, learned: Learned) -> Vectors: ...

    @abstractmethod
    def _is_whole(self, learned: Learned) -> bool:
        """Whether arrays read from a file fit the words and the options."""

    def fit(self, corpus: Any) -> Self:
        """Train afresh on a path, a folder, a list of paths, "-", or an iterable of lines or token lists."""
        if self._lacks_tokenizer:
            raise OptionError("this model's tokenizer was a function, which a file cannot hold; fit a new model")
        with self._alone():
            self._fit(corpus)
        return self

    def _fit(self, corpus: Any) -> None:
        self._train(corpus, self._options, None)

    def update(self, corpus: Any, **options: Any) -> Self:
        """Go on training on more text, whose new words join the vocabulary.

        `epochs`, `learning_rate` and the options of reading and running may be given for this call; they default
        to the model's, except for `checkpoint`. If the call fails, the model stays as it was.
        """
        with self._alone():
            self._update(corpus, options)
        return self

    def _update(self, corpus: Any, options: dict[str, Any]) -> None:
        previous = self._require_learned()
        given = {name: value for name, value in options.items() if value is not None or name == "max_vocab"}
        if fixed := [name for name in given if name not in _UPDATE_OPTIONS]:
            ours = OUR_NAMES.get(fixed[0])
            cure = f"use {ours}" if ours in _UPDATE_OPTIONS else f"it takes {', '.join(_UPDATE_OPTIONS)}"
            raise OptionError(f"update cannot set {fixed[0]!r}; {cure}")
        if self._lacks_tokenizer and "tokenizer" not in given:
            raise OptionError("this model's tokenizer was a function, which a file cannot hold; pass tokenizer= again")
        # Another seed, so that the same text is not sampled in the same way again.
        seed = (self._options.seed + len(self.history)) % 2**64
        changes: dict[str, Any] = {"checkpoint": None, "initial": None, "freeze": False, "seed": seed, **given}
        self._train(corpus, dataclasses.replace(self._options, **changes), previous)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Of two runs on one model, the later to end would discard the other's work."""
        if _in_training.setdefault(id(self), claim := object()) is not claim:
            raise TrainingError(f"this {type(self).__name__} is already training; wait for that call to return")
        try:
            yield
        finally:
            _in_training.pop(id(self), None)

    @property
    def vectors(self) -> Vectors:
        """The word vectors."""
        return self._cached("vectors", self._word_vectors)

    @property
    def context_vectors(self) -> Vectors:
        """The second set of vectors, which the word vectors are trained against."""
        return self._cached("context", self._context_vectors)

    @property
    def options(self) -> dict[str, Any]:
        """The value of every option."""
        return {field.name: getattr(self._options, field.name) for field in dataclasses.fields(self._options)}

    def save(self, path: StrPath) -> None:
        """Write all that `update` needs, for `fastvec.load_model`. To deploy, save `vectors` instead."""
        learned = self._require_learned()
        arrays = {"words": pack_words(learned.words)} | {f"model.{key}": a for key, a in learned.arrays.items()}
        if learned.counts is not None:
            arrays["counts"] = learned.counts
        if learned.phrases is not None:
            arrays["phrases"] = pack_words(learned.phrases.to_words())
        recipe = dataclasses.replace(self._options, initial=None, freeze=False, distributed=False).recipe()
        metadata = {
            "model": self._name,
            "options": recipe | ({"tokenizer": None} if self._lacks_tokenizer else {}),
            "tokenizer": learned.tokenizer,
            "history": [dataclasses.asdict(epoch) for epoch in self.history],
        }
        save_store(path, MODEL_KIND, MODEL_VERSION, metadata, arrays)

    @classmethod
    def _from_store(cls, metadata: dict[str, Any], arrays: Arrays) -> Self:
        model = cls(**{name: value for name, value in metadata["options"].items() if value is not None})
        model._lacks_tokenizer = metadata["options"]["tokenizer"] is None
        learned = Learned(
            unpack_words(arrays["words"]),
            arrays["counts"].copy() if "counts" in arrays else None,
            {key.removeprefix("model."): a.copy() for key, a in arrays.items() if key.startswith("model.")},
            metadata["tokenizer"],
            Phrases.from_words(unpack_words(arrays["phrases"])) if "phrases" in arrays else None,
        )
        counted = learned.counts is None or learned.counts.shape == (len(learned.words),)
        if not (counted and model._is_whole(learned) and all(map(all_finite, learned.arrays.values()))):
            raise ValueError("its weights are not finite, or do not fit its words")
        model._adopt(learned, [Epoch(**epoch) for epoch in metadata["history"]])
        return model

    def _changed(self) -> dict[str, Any]:
        params, inherited = self.get_params(), self._options_type.inherited(self._options.initial)
        return super()._changed() | {name: params[name] for name in inherited if params[name] != inherited[name]}

    def _variant(self, **params: Any) -> Self:
        variant = super()._variant(**params)
        variant._lacks_tokenizer = self._lacks_tokenizer and "tokenizer" not in params
        return variant

    def _train(self, corpus: Any, options: Options, previous: Learned | None) -> None:
        before = self._learned, self.history
        earlier = list(self.history) if previous else []
        team = MpiTeam() if options.distributed else SOLO

        def adopt(history: list[Epoch], final: bool) -> None:
            learned = trainer.learned(final)
            if not all(map(all_finite, learned.arrays.values())):
                raise diverged(options)
            if final and previous and len(learned.words) > len(previous.words) and not any(e.loss for e in history):
                raise nothing_learned()
            self._adopt(learned, earlier + history)

        def after_epoch(history: list[Epoch]) -> bool:
            if not options.callbacks:
                return False
            adopt(history, final=False)
            answers = [callback(self) for callback in options.callbacks]
            return any(answer is True or answer is np.True_ for answer in answers)

        try:
            with (
                team.failing_together(),
                self._checkpoint(options, previous, team) as checkpoint,
                self._prepare(corpus, options, previous, team) as trainer,
            ):
                adopt(Runner(trainer, options, team, checkpoint, after_epoch).run(), final=True)
        except BaseException:
            self._adopt(*before)
            raise

    def _checkpoint(
        self, options: Options, previous: Learned | None, team: Team
    ) -> AbstractContextManager[Checkpoint | None]:
        if options.checkpoint is None:
            return nullcontext()
        recipe = {"model": self._name, **options.recipe(), "updated model": previous and previous.fingerprint()}
        return Checkpoint(options.checkpoint, recipe, team, type(options)().recipe())

    def _adopt(self, learned: Learned | None, history: list[Epoch]) -> None:
        self._learned = learned
        self._results: dict[str, Vectors] = {}
        self.history = History(history)

    def _require_learned(self) -> Learned:
        if self._learned is None:
            raise TrainingError(f"this {type(self).__name__} is not trained yet; call fit(corpus) first")
        return self._learned

    def _cached(self, name: str, build: Callable[[Learned], Vectors]) -> Vectors:
        if name not in self._results:
            self._results[name] = build(self._require_learned())
        return self._results[name]
