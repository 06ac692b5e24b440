"""What skip-gram, CBOW and GloVe have in common: fit, update, save and their results."""

import dataclasses
import hashlib
from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from fastvec._checks import check_names, sklearn_keywords, warn
from fastvec._io import Arrays, Store, StrPath, pack_words, save_store, unpack_words
from fastvec._migrations import keeps_rowless_phrases
from fastvec._parallel import Communicator
from fastvec._pickling import State
from fastvec._table import EmbeddingTable, Ngrams
from fastvec._text import Phrases, lost_tokenizer
from fastvec.corpus import EncodedCorpus, encode
from fastvec.models._base._finishing import finishing_fits, finishing_of
from fastvec.models._base._history import Epoch
from fastvec.models._base._options import OUR_NAMES, RUN_OPTIONS
from fastvec.models._base._origin import known_phrases, known_words
from fastvec.models._base._parameters import Parameters
from fastvec.models._base._trainable import Options, Trainable
from fastvec.vectors import Vectors

MODEL_KIND, MODEL_VERSION = "model", 3

_MIN_CORPUS_WORDS = 50
_READING_OPTIONS = ("min_count", "max_vocab", "tokenizer", "text_column", "tag_column", "encoding", "errors")
_UPDATE_OPTIONS = ("epochs", "learning_rate", *_READING_OPTIONS, "distributed", *RUN_OPTIONS)
_NONE_IS_A_VALUE = ("max_vocab", "text_column", "tag_column")  # For the other options, it stands for the model's.
_GENTLER_IN_UPDATE = ("epochs", "learning_rate", "sample", "textbook")
_FUNCTION = "function"  # In the place of a tokenizer's name.


class Model(Trainable[Options]):
    _matrix_name: ClassVar[str]  # What a file calls the table's rows.

    @abstractmethod
    def _context_vectors(self, parameters: Parameters) -> Vectors: ...

    @abstractmethod
    def _is_whole(self, words: list[str], arrays: Arrays) -> bool:
        """Whether arrays read from a file fit the words and the options."""

    @sklearn_keywords("corpus")
    def fit(self, corpus: Any, y: object = None) -> Self:
        """Train afresh.

        Parameters
        ----------
        corpus : path, list of paths, or iterable
            A text file, a table (CSV, TSV, JSONL or Parquet), a folder, "-" for standard input, or any iterable of
            texts or of token lists. GloVe also takes the counts of `fastvec.cooccurrence`, or a file of those.
            It may be called `X`, as in scikit-learn.
        y : ignored
            For scikit-learn's pipelines.

        Returns
        -------
        self
        """
        with self._alone():
            self._train(corpus, self._asked, None)
        counts = self._require_parameters().table.counts
        if self._options.initial is None and counts is not None and 0 < counts.sum() < _MIN_CORPUS_WORDS:
            warn(
                f"the corpus has only {counts.sum()} words, so the vectors mean little; useful ones need far more text"
            )
        return self

    def update(self, corpus: Any, **options: Any) -> Self:
        """Go on training on more text, whose new words join the vocabulary.

        Counts add up and the vocabulary is ordered again, so ids may change. If the call fails, the model stays as
        it was.

        Parameters
        ----------
        corpus : path, list of paths, or iterable
            As for `fit`.
        **options
            For this call only: `epochs`, `learning_rate`, `min_count`, `max_vocab` (which counts the known words too),
            `tokenizer`, `text_column`, `encoding`, `errors`, `threads`, `memory`, `progress`, `temp_dir`, `checkpoint`,
            `checkpoint_every`, `callbacks` and `distributed`. They default to the model's, except for `checkpoint`.
            Where `fit` chose `epochs`, `learning_rate` or `sample` itself, they are the textbook's gentler ones.

        Returns
        -------
        self
        """
        given = {name: v for name, v in options.items() if v is not None or name in _NONE_IS_A_VALUE}
        hints = {theirs: ours for theirs, ours in OUR_NAMES.items() if ours in _UPDATE_OPTIONS}
        check_names("update", given, [name for name in _UPDATE_OPTIONS if name in self.options], hints)
        with self._alone():
            previous = self._require_parameters()
            # Another seed, so that the same text is not sampled in the same way again.
            seed = (self._options.seed + len(self.history)) % 2**64
            changes: dict[str, Any] = {"checkpoint": None, "initial": None, "freeze": False, "seed": seed, **given}
            self._train(corpus, dataclasses.replace(self._options, **self._update_defaults() | changes), previous)
        return self

    @property
    def context_vectors(self) -> Vectors:
        """The second set of vectors, which the word vectors are trained against."""
        return self._cached("context", self._context_vectors)

    def save(self, path: StrPath) -> None:
        """Write all that `update` needs, for `fastvec.load_model`. To deploy, save `vectors` instead.

        The file keeps no function (`callbacks`, or a tokenizer that is one), nor the options that only say how to run.

        Parameters
        ----------
        path : path
            The file to write, in the safetensors format whatever its suffix.
        """
        metadata, arrays = self._to_store()
        one_machine: dict[str, Any] = {"distributed": False} if self._options.distributed else {}
        options = dataclasses.replace(self._options, initial=None, freeze=False, **one_machine)
        metadata |= {"model": self._name, "options": options.hyperparameters(), "open": self._asked.open_names()}
        save_store(path, MODEL_KIND, MODEL_VERSION, metadata, arrays)

    @classmethod
    def _from_store(cls, metadata: dict[str, Any], arrays: Arrays) -> Self:
        model = cls.__new__(cls)
        options = metadata["options"]
        left_open = {name: getattr(cls._options_type, name) for name in metadata.get("open", ())}
        given = options.keys() - left_open.keys()
        model._restore_options({"options": options, "asked": options | left_open, "given": given})
        model._adopt_store(metadata, arrays)
        if not model._require_parameters().is_finite():
            raise ValueError("its weights are not finite")
        return model

    def _measure_finishing(self, parameters: Parameters, options: Options) -> Arrays:
        return {}

    def _with_finishing(self, parameters: Parameters, options: Options, previous: Parameters | None) -> Parameters:
        arrays = self._measure_finishing(parameters, options) if previous is None else finishing_of(previous.arrays)
        return Parameters(parameters.table, parameters.arrays | arrays)

    def _update_defaults(self) -> dict[str, Any]:
        """The large steps and the decay that suit random weights would wear away what the model knows."""
        open_names, textbook = self._asked.open_names(), self._options.textbook_values | {"textbook": True}
        return {name: textbook[name] for name in _GENTLER_IN_UPDATE if name in open_names}

    def _describe_run(self, options: Options, previous: Parameters | None) -> dict[str, Any]:
        fingerprint = None
        if previous is not None:
            digest = hashlib.sha256(repr(previous.table.words).encode())
            for _, array in sorted(self._named_arrays(previous).items()):
                digest.update(np.ascontiguousarray(array).data)
            fingerprint = digest.hexdigest()[:16]
        return super()._describe_run(options, previous) | {"updated model": fingerprint}

    def _encode(self, corpus: Any, options: Options, previous: Parameters | None, comm: Communicator) -> EncodedCorpus:
        known, phrases = known_words(options, previous), known_phrases(options, previous)
        keeps_rowless = keeps_rowless_phrases(self._saved_run)
        return encode(corpus, options, known=known, phrases=phrases, comm=comm, keep_rowless_phrases=keeps_rowless)

    def _get_state(self) -> State:
        state: State = self._options_state() | {"store": None, "tokenizer": None}
        if self._parameters is not None:
            state["store"] = self._to_store("surrogatepass")
            if self._parameters.table.tokenizer is self._options.tokenizer:
                state["tokenizer"] = state["options"]["tokenizer"]
        return state

    def _set_state(self, state: State) -> None:
        self._restore_options(state)
        if state["store"] is not None:
            metadata, arrays = state["store"]
            tokenizer = state["tokenizer"] or metadata["tokenizer"]
            self._adopt_store(metadata | {"tokenizer": tokenizer}, arrays, "surrogatepass")

    def _named_arrays(self, parameters: Parameters) -> Arrays:
        table = parameters.table
        arrays = parameters.arrays | {self._matrix_name: table.storage.rows(0, len(table.vocabulary))}
        if table.ngrams is not None:
            arrays |= {"ngrams": table.ngram_matrix, "bucket_ids": np.asarray(table.ngrams.bucket_ids)}
        return arrays

    def _to_store(self, errors: str = "strict") -> Store:
        """The stored state, less the options. `errors` is for words that are not valid Unicode."""
        parameters = self._require_parameters()
        table = parameters.table
        arrays = {f"model.{name}": array for name, array in self._named_arrays(parameters).items()}
        arrays["words"] = pack_words(table.words, errors)
        if table.counts is not None:
            arrays["counts"] = table.counts
        if table.phrases is not None:
            arrays["phrases"] = pack_words(table.phrases.to_words(), errors)
        metadata = {
            "tokenizer": _FUNCTION if callable(table.tokenizer) else table.tokenizer,
            "training": table.training,
            "history": [dataclasses.asdict(epoch) for epoch in self.history],
        }
        return metadata, arrays

    def _adopt_store(self, metadata: dict[str, Any], stored: Arrays, errors: str = "strict") -> None:
        words = unpack_words(stored["words"], errors)
        counts = stored["counts"].copy() if "counts" in stored else None
        arrays = {key.removeprefix("model."): array.copy() for key, array in stored.items() if key.startswith("model.")}
        counts_fit = counts is None or counts.shape == (len(words),)
        if not (self._is_whole(words, arrays) and counts_fit and finishing_fits(arrays, self._options.dim)):
            raise ValueError("its weights do not fit its words")
        fields: dict[str, Any] = {
            "tokenizer": lost_tokenizer if metadata["tokenizer"] == _FUNCTION else metadata["tokenizer"],
            "training": metadata.get("training") or self._options.record(self._name),
        }
        if "phrases" in stored:
            fields["phrases"] = Phrases.from_words(unpack_words(stored["phrases"], errors))
        if subwords := self.options.get("subwords"):
            fields["ngrams"] = Ngrams(subwords[0], subwords[1], self.options["buckets"], arrays.pop("bucket_ids"))
            fields["ngram_matrix"] = arrays.pop("ngrams")
        table = EmbeddingTable.of(words, arrays.pop(self._matrix_name), counts, **fields)
        self._adopt(Parameters(table, arrays), [Epoch(**epoch) for epoch in metadata["history"]])
