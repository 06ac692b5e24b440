"""What skip-gram, CBOW and GloVe have in common: fit, update, save and their results."""

import dataclasses
import warnings
from abc import abstractmethod
from typing import Any, Self

from fastvec._io import Arrays, StrPath, pack_words, save_store, unpack_words
from fastvec._text import Phrases
from fastvec.errors import FastvecWarning, OptionError
from fastvec.models._base._history import Epoch
from fastvec.models._base._options import OUR_NAMES, RUN_OPTIONS
from fastvec.models._base._trainable import Options, Trainable
from fastvec.models._base._trainer import Learned
from fastvec.models._base._weights import all_finite
from fastvec.vectors import Vectors

MODEL_KIND, MODEL_VERSION = "model", 2

_FEWEST_WORDS = 50
_UPDATE_OPTIONS = (
    *("epochs", "learning_rate", "min_count", "max_vocab", "tokenizer", "encoding", "errors", "distributed"),
    *RUN_OPTIONS,
)


class Model(Trainable[Options]):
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
        counts = self._require_learned().counts
        if self._options.initial is not None:
            self._keep_tokenizer(self._options.initial.tokenizer, self._options.tokenizer)
        elif counts is not None and 0 < counts.sum() < _FEWEST_WORDS:
            warnings.warn(
                f"the corpus has only {counts.sum()} words, so the vectors mean little; useful ones need far more text",
                FastvecWarning,
                stacklevel=3,
            )

    def _keep_tokenizer(self, earlier: str | None, asked: object) -> None:
        """Token lists say nothing against the tokenizer that the vectors had before."""
        learned = self._require_learned()
        if learned.tokenizer is None and not callable(asked):
            self._adopt(dataclasses.replace(learned, tokenizer=earlier), list(self.history))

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
            cure = f"use {ours}" if ours in _UPDATE_OPTIONS else f"it takes {'=, '.join(_UPDATE_OPTIONS)}="
            raise OptionError(f"update cannot set {fixed[0]!r}; {cure}")
        if self._lacks_tokenizer and "tokenizer" not in given:
            raise OptionError("this model's tokenizer was a function, which a file cannot hold; pass tokenizer= again")
        # Another seed, so that the same text is not sampled in the same way again.
        seed = (self._options.seed + len(self.history)) % 2**64
        changes: dict[str, Any] = {"checkpoint": None, "initial": None, "freeze": False, "seed": seed, **given}
        self._train(corpus, dataclasses.replace(self._options, **changes), previous)
        self._keep_tokenizer(previous.tokenizer, given.get("tokenizer", self._options.tokenizer))

    @property
    def context_vectors(self) -> Vectors:
        """The second set of vectors, which the word vectors are trained against."""
        return self._cached("context", self._context_vectors)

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
