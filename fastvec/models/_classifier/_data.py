"""Labelled texts from any source, as lines of token ids: their words, their labels and their weights."""

import copy
import os
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastvec._checks import warn
from fastvec._kernels.classify import describe_tokens, token_ngrams
from fastvec._parallel import parallel_range
from fastvec._table import DenseStorage, EmbeddingTable, Vocabulary
from fastvec.corpus import (
    GIVEN_LABEL,
    LINE_END,
    EncodedCorpus,
    check_as_many,
    check_label_names,
    encode_labelled,
    encode_texts,
    labelled_table,
)
from fastvec.errors import CorpusError, OptionError
from fastvec.formats import fasttext_model
from fastvec.models._base import Matrix
from fastvec.models._classifier._labels import GivenLabels, Label, label_spelling, read_labels
from fastvec.models._classifier._options import ClassifierOptions

Ids = NDArray[np.int64]

_WORD, _LABEL, _OTHER = 0, 1, 3  # Of the kinds of `describe_tokens`.
TOKENS_AT_ONCE = 1 << 13
_IDS_AT_ONCE = 1 << 18
_TOKEN = re.compile(r"[^\s\0]+", re.ASCII)


def is_one_token(word: str) -> bool:
    """Whether a text could hold this word."""
    return _TOKEN.fullmatch(word) is not None


class LabelledSource(NamedTuple):
    """What `fit` was given. Without `labels`, `texts` is a table, or lines that hold their labels.

    `any_names` allows labels in lines that look like a mistake, as fastText does.
    """

    texts: Any
    labels: Any = None
    sample_weight: Any = None
    any_names: bool = False


def given_labels(source: LabelledSource, options: ClassifierOptions) -> tuple[Any, GivenLabels | None]:
    """The texts, and their labels unless they are in the lines."""
    texts, labels = source.texts, source.labels
    if labels is None:
        allow_untagged = options.loss == "multilabel"
        table = labelled_table(texts, options, options.label_column, options.label_prefix, allow_untagged)
        if table is None:
            return texts, None
        texts, labels = table
    elif isinstance(texts, str | os.PathLike):
        raise CorpusError("with labels, texts must be a list of texts; a file holds its own labels")
    given = read_labels(labels)
    if hasattr(texts, "__len__"):
        check_as_many(len(texts), len(given.lists))
    return texts, given


class LabelledCorpus:
    """A context that holds the lines on disk. The token after the corpus's last is the </s> that ends each line.

    `labels` are in order of falling count. Line i is `ids[line_starts[i] : line_starts[i + 1] - 1]`, and has the labels
    `line_labels[label_starts[i] : label_starts[i + 1]]`. `examples` are the lines to learn from.
    """

    def __init__(self, source: LabelledSource, options: ClassifierOptions) -> None:
        self._options = options
        texts, given = given_labels(source, options)
        self.is_matrix = given is not None and given.is_matrix
        self.corpus = _encode(texts, given, options)
        try:
            self.ids = np.asarray(self.corpus.ids)
            self._read_tokens(given, source.any_names)
            self._find_lines()
            self.loss = options.loss or self._fitting_loss(given)
            self._check_labels()
            self.examples = self._choose_examples()
            self.weights = self._weigh(source.sample_weight)
            if self.weights is not None:
                self.examples, self.weights = self.examples[self.weights > 0], self.weights[self.weights > 0]
        except BaseException:
            self.corpus.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.corpus.close()

    def part(self, is_chosen: NDArray[np.bool_]) -> Self:
        """The same lines, with only these of the examples. It needs no closing."""
        part = copy.copy(self)
        part.examples = self.examples[is_chosen]
        if self.weights is not None:
            part.weights = self.weights[is_chosen]
        return part

    def choose_words(self, has_ngrams: bool) -> Ids:
        """The tokens that may get rows: </s>, the frequent words, and all those of `initial`."""
        options, is_word = self._options, self.is_word
        chosen = np.zeros_like(is_word)
        chosen[np.flatnonzero(is_word & (self.counts >= options.min_count))[: options.max_vocab]] = True
        if options.initial is not None:
            given = set(options.initial.words)
            chosen[:-1] |= is_word[:-1] & np.fromiter(map(given.__contains__, self.corpus.words), bool)
        if not (is_word & (self.counts > 0)).any():
            raise CorpusError("the training texts are empty: there are labels, but no words")
        if not (chosen.any() or has_ngrams):
            raise CorpusError(f"no word occurs min_count={options.min_count} times; lower min_count or add text")
        return np.append([len(is_word) - 1], np.flatnonzero(chosen)).astype(np.int64)

    def subword_buckets(self, lengths: tuple[int, int] | None, buckets: int) -> tuple[Ids, NDArray[np.uint32]]:
        """`(starts, parts)`: token t has character n-grams in the buckets `parts[starts[t] : starts[t + 1]]`."""
        wanted, threads = self.is_word & (self.counts > 0), self._options.thread_count
        sizes, found = np.zeros(len(wanted) + 1, np.int64), {}
        if not lengths:
            return sizes, np.empty(0, np.uint32)

        def find(first: int, last: int) -> None:
            spans = self.token_bytes, self.token_starts[first : last + 1], wanted[first:last].view(np.uint8)
            own, sizes[first + 1 : last + 1] = token_ngrams(*spans, *lengths, buckets)
            found[first] = own.copy()

        def gather(first: int, last: int) -> None:
            parts[starts[first] : starts[last]] = found.pop(first)

        parallel_range(find, len(wanted), TOKENS_AT_ONCE, threads)
        starts = np.cumsum(sizes)
        parts = np.empty(starts[-1], np.uint32)
        parallel_range(gather, len(wanted), TOKENS_AT_ONCE, threads)
        return starts, parts

    def text_of(self, line: int) -> str:
        tokens = self.ids[self.line_starts[line] : self.line_starts[line + 1] - 1]
        return " ".join([self.corpus.words[token] for token in tokens[self.is_word[tokens]].tolist()])

    def labels_of(self, line: int) -> NDArray[np.int32]:
        return self.line_labels[self.label_starts[line] : self.label_starts[line + 1]]

    def indicators(self, lines: Ids) -> Matrix:
        """A row for each of these lines, with 1 for each of its labels."""
        sizes, matrix = self.label_sizes[lines], np.zeros((len(lines), len(self.labels)), np.float32)
        places = np.arange(sizes.sum()) + np.repeat(self.label_starts[lines] - (np.cumsum(sizes) - sizes), sizes)
        matrix[np.repeat(np.arange(len(lines)), sizes), self.line_labels[places]] = 1
        return matrix

    def model(
        self,
        settings: "fasttext_model.FastTextSettings",
        word_tokens: Ids,
        inputs: Matrix,
        outputs: Matrix,
        bucket_ids: Ids | None = None,
    ) -> "fasttext_model.FastTextFile":
        """The model with these rows. `word_tokens` are </s> and then others in ascending order."""
        is_kept = np.zeros(len(self.counts), np.bool_)
        is_kept[word_tokens[1:]] = True
        words = self.token_bytes[np.repeat(is_kept, np.diff(self.token_starts))].tobytes().replace(b"\n", b"\0")
        names = fasttext_model.Names(np.frombuffer(b"</s>\0" + words, np.uint8))
        counts = np.append([len(self.examples)], self.counts[word_tokens[1:]]).astype(np.int64)
        table = EmbeddingTable(Vocabulary(names, counts, settings.ngrams(bucket_ids)), DenseStorage(inputs))
        spellings = (f"{self._options.label_prefix}{label_spelling(label)}".encode() for label in self.labels)
        labels = Vocabulary(fasttext_model.Names.of(spellings), self.label_counts)
        tokens = int(self.corpus.raw_tokens) + len(self.examples)
        return fasttext_model.FastTextFile(
            settings._replace(whole_texts=True), table, labels, DenseStorage(outputs), tokens
        )

    @cached_property
    def label_sizes(self) -> Ids:
        """The number of each line's labels."""
        return np.diff(self.label_starts)

    @cached_property
    def label_shares(self) -> NDArray[np.float64]:
        """Each label's share of the examples, by their weights."""
        weights = np.zeros(len(self.label_sizes))
        weights[self.examples] = 1 if self.weights is None else self.weights
        totals = np.bincount(self.line_labels, np.repeat(weights, self.label_sizes), len(self.labels))
        return np.asarray(totals / (weights.sum() if self.loss == "multilabel" else totals.sum()))

    def _read_tokens(self, given: GivenLabels | None, any_names: bool) -> None:
        words, prefix = self.corpus.words, self._options.label_prefix
        self.token_bytes = np.frombuffer("\n".join([*words, "</s>\n"]).encode(), np.uint8)
        self.token_starts = np.concatenate([[0], np.flatnonzero(self.token_bytes == ord("\n")) + 1], dtype=np.int64)
        self.counts = np.append(self.corpus.counts, [0])
        self.hashes, kinds = describe_tokens(self.token_bytes, self.token_starts, prefix.encode())
        if given is not None:
            kinds[kinds == _LABEL] = _OTHER
            is_marked = self.token_bytes[self.token_starts[:-1]] == ord(GIVEN_LABEL)
            kinds[is_marked & (np.diff(self.token_starts) > 2)] = _LABEL
        self.is_word, self._labels_found = kinds == _WORD, int(np.count_nonzero(kinds == _LABEL))
        least = self._options.min_label_count
        self.label_tokens = np.flatnonzero((kinds == _LABEL) & (self.is_matrix | (self.counts >= least)))
        self.label_counts = self.counts[self.label_tokens]
        if given is not None:
            self.labels: list[Label] = [given.classes[int(words[token][1:])] for token in self.label_tokens]
            return
        names = [words[token][len(prefix) :] for token in self.label_tokens]
        if not any_names:
            check_label_names(names, prefix)
        self.labels = list(names)

    def _find_lines(self) -> None:
        numbers = np.full(len(self.counts), -1, np.int32)
        numbers[self.label_tokens] = np.arange(len(self.labels))
        is_marker = numbers >= 0
        is_marker[-1] = True  # LINE_END is clipped to the last token.
        found = {}

        def find(start: int, stop: int) -> None:
            found[start] = start + np.flatnonzero(is_marker.take(self.ids[start:stop], mode="clip"))

        parallel_range(find, len(self.ids), _IDS_AT_ONCE, self._options.thread_count)
        places = np.concatenate([found[start] for start in sorted(found)])
        markers = self.ids[places]
        ends = np.flatnonzero(markers == LINE_END)
        self.line_starts = np.append([0], places[ends] + 1).astype(np.int64)
        self.label_starts = np.append([0], ends - np.arange(len(ends))).astype(np.int64)
        self.line_labels = numbers[markers[markers != LINE_END]]

    def _fitting_loss(self, given: GivenLabels | None) -> str:
        """Texts with several labels, or that were given none, ask for each label to be judged alone."""
        if self.is_matrix or self.label_sizes.max() > 1 or (given is not None and not all(given.lists)):
            return "multilabel"
        is_filter = self._labels_found == 1 and self.label_sizes.min() == 0
        return "multilabel" if is_filter else "softmax"

    def _check_labels(self) -> None:
        options = self._options
        if not self._labels_found:
            raise CorpusError(
                f"the training text has no labels: no token starts with {options.label_prefix!r}; begin each line "
                f"as in '{options.label_prefix}spam buy now', set label_prefix=, or give labels beside the texts"
            )
        if self.is_matrix and self.loss != "multilabel":
            raise CorpusError(
                "labels is a matrix; pass loss='multilabel', or give labels.argmax(axis=1) for one label a text"
            )
        if len(self.labels) < min(2, self._labels_found):
            raise CorpusError(f"fewer than two labels occur min_label_count={options.min_label_count} times; lower it")
        if self._labels_found == 1 and self.loss != "multilabel":
            raise CorpusError(f"there is only one class, {self.labels[0]!r}; a classifier needs texts of two or more")

    def _choose_examples(self) -> Ids:
        lines = len(self.label_sizes)
        examples = np.arange(lines) if self.loss == "multilabel" else np.flatnonzero(self.label_sizes)
        if len(examples) < lines:
            warn(
                f"{lines - len(examples):,} of {lines:,} lines have no label, and are left out of training; "
                "with loss='multilabel' they are negatives"
            )
        return examples.astype(np.int64)

    def _weigh(self, sample_weight: Any) -> NDArray[np.float64] | None:
        """How much each example counts, unless all count once. Several labels give the mean of their weights."""
        class_weight, lines = self._options.class_weight, len(self.label_sizes)
        if sample_weight is None and class_weight is None:
            return None
        weights = np.ones(lines) if sample_weight is None else checked_weights(sample_weight, lines)
        if class_weight is not None:
            owners = np.repeat(np.arange(lines), self.label_sizes)
            each = self._class_weights(class_weight, weights, owners)
            sums = np.bincount(owners, each[self.line_labels], lines)
            weights = weights * np.where(self.label_sizes, sums / self.label_sizes.clip(1), each[-1])
        if not weights[self.examples].any():
            raise CorpusError("every text has a weight of 0; raise sample_weight or class_weight")
        return weights[self.examples]

    def _class_weights(self, asked: Any, weights: NDArray[np.float64], owners: Ids) -> NDArray[np.float64]:
        """For each label, and then for the texts without any."""
        if isinstance(asked, Mapping):
            unknown = [label for label in asked if label not in self.labels]
            if unknown and any(label not in asked for label in self.labels):
                raise OptionError(f"class_weight names {unknown[0]!r}, but the labels are like {self.labels[0]!r}")
            return np.array([*(asked.get(label, 1.0) for label in self.labels), 1.0])
        untagged = weights[self.label_sizes == 0].sum() if self.loss == "multilabel" else 0
        totals = np.append(np.bincount(self.line_labels, weights[owners], len(self.labels)), [untagged])
        share = totals.sum() / max(np.count_nonzero(totals), 1)
        return np.asarray(share / np.where(totals > 0, totals, np.inf))


def _encode(texts: Any, given: GivenLabels | None, options: ClassifierOptions) -> EncodedCorpus:
    known = {}
    if options.initial is not None:
        known = dict.fromkeys(filter(is_one_token, options.initial.words), 0)
    if given is None:
        return encode_labelled(texts, options, options.label_prefix, known)
    if not any(given.lists):
        raise CorpusError("there are no labels to learn from")
    tokens = {label: f"{GIVEN_LABEL}{number}" for number, label in enumerate(given.classes)}
    if given.is_matrix:  # A column may be all zeros.
        known |= dict.fromkeys(tokens.values(), 0)
    # The mark alone keeps the line of an empty text without labels.
    marks = [" ".join([tokens[label] for label in own]) or GIVEN_LABEL for own in given.lists]
    return encode_texts(texts, marks, options, known)


def checked_weights(sample_weight: Any, count: int) -> NDArray[np.float64]:
    try:
        weights = np.asarray(sample_weight, np.float64)
    except (TypeError, ValueError):
        raise CorpusError("sample_weight must be a list with a number for each text") from None
    if weights.shape != (count,):
        raise CorpusError(f"there are {count:,} texts but sample_weight has the shape {weights.shape}; give one a text")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise CorpusError("sample_weight has a value that is negative, infinite or NaN; give numbers from 0 up")
    return weights / (weights.max(initial=0) or 1)  # They are relative, and their sums must stay finite.
