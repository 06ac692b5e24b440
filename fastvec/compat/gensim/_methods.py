"""The methods of gensim's models that we replace: counting the vocabulary, and one epoch of training."""

import dataclasses
import os
import threading
import time
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import gensim
from gensim.models import Doc2Vec, Word2Vec
from gensim.models.doc2vec import TaggedLineDocument
from gensim.models.word2vec import LineSentence

from fastvec._checks import warn
from fastvec._parallel import usable_cpus
from fastvec.compat.gensim._adapter import adapt, options_of, unsupported_reason
from fastvec.compat.gensim._corpora import TaggedCorpus, files_of, read, repeats_itself
from fastvec.corpus import KeyedCorpus
from fastvec.errors import OptionError, TrainingError
from fastvec.models import ExternalTrainer

TESTED_VERSIONS = ("4.4",)

_GENSIMS = {name: getattr(Word2Vec, name) for name in ("_train_epoch", "_train_epoch_corpusfile")}
_SCANS = {kind: kind._scan_vocab for kind in (Word2Vec, Doc2Vec)}

Totals = tuple[int, int, int]  # The words trained on, the words read, and the jobs.


class _Run(NamedTuple):
    """A corpus that has been read, and its trainer: None if it has no word that the model knows."""

    trainer: ExternalTrainer | None
    tokens: int = 0
    sentences: int = 0


_LEFT_TO_GENSIM = _Run(None)


class _Calls(threading.local):
    """What this thread's calls leave for later. It is kept off the models, which a callback may save."""

    def __init__(self) -> None:
        # From one epoch of `train` to the next.
        self.runs: weakref.WeakKeyDictionary[Any, _Run] = weakref.WeakKeyDictionary()
        # From counting to the first epoch: the corpus or its files, and its tokens.
        self.scanned: weakref.WeakKeyDictionary[Any, tuple[Any, KeyedCorpus]] = weakref.WeakKeyDictionary()


class _Turns:
    """A trainer works on copies of the model's rows. So calls on several threads take turns, an epoch at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._up_to_date: weakref.WeakSet[ExternalTrainer] = weakref.WeakSet()

    def run_epoch(self, trainer: ExternalTrainer, epoch: int) -> tuple[int, float]:
        with self._lock:
            if trainer not in self._up_to_date:
                trainer.load()
            self._up_to_date = weakref.WeakSet([trainer])
            return trainer.run_epoch(epoch)


_calls = _Calls()
_turns: weakref.WeakKeyDictionary[Any, _Turns] = weakref.WeakKeyDictionary()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_turns.clear)


def scan_vocab(self: Any, sentences: Any, progress_per: int, trim_rule: Any) -> Any:
    kind = Doc2Vec if isinstance(self, Doc2Vec) else Word2Vec

    def gensims(corpus: Any) -> Any:
        return _SCANS[kind](self, corpus, progress_per, trim_rule)

    if unsupported_reason(self):
        return gensims(sentences)
    if self.max_vocab_size:
        warn("fastvec leaves counting the words to gensim, since max_vocab_size prunes them as it goes")
        return gensims(sentences)
    source = files_of(sentences) or sentences
    # gensim's constructor, which has logged no event yet, goes straight on to train on the same corpus.
    is_gensims = type(self).train is kind.train and type(self).build_vocab is kind.build_vocab
    is_read_again = is_gensims and not hasattr(self, "lifecycle_events") and repeats_itself(sentences)
    if source is sentences:
        rest = iter(sentences)
        first = list(islice(rest, 1))
        if first and isinstance(getattr(first[0], "words", first[0]), str):
            _warn_of_unsplit(kind, first)
        sentences = chain(first, rest)
    corpus = read(sentences, max(1, min(self.workers, usable_cpus())), kind is Doc2Vec)
    if isinstance(corpus, TaggedCorpus):
        gensims(corpus.without_words())
    self.raw_vocab = defaultdict(int)
    corpus.count_into(self.raw_vocab)
    if is_read_again:
        _calls.scanned[self] = source, corpus
    else:
        corpus.close()
    return corpus.tokens, corpus.sentences


def _warn_of_unsplit(kind: type, first: list[Any]) -> None:
    """In gensim's words, by a scan that leaves nothing in the user's model."""
    _SCANS[kind](kind(), first, 1, None)


def train_epoch(
    self: Any,
    data_iterable: Any,
    cur_epoch: int = 0,
    total_examples: int | None = None,
    total_words: int | None = None,
    queue_factor: int = 2,
    report_delay: float = 1.0,
    callbacks: Sequence[Any] = (),
) -> Totals:
    arguments = data_iterable, cur_epoch, total_examples, total_words, queue_factor, report_delay, callbacks
    epoch = _Epoch(self, cur_epoch, total_examples, total_words, is_file=False)
    return epoch.train(data_iterable, callbacks, partial(_GENSIMS["_train_epoch"], self, *arguments))


def train_epoch_corpusfile(
    self: Any,
    corpus_file: Any,
    cur_epoch: int = 0,
    total_examples: int | None = None,
    total_words: int | None = None,
    callbacks: Sequence[Any] = (),
    **kwargs: Any,
) -> Totals:
    arguments = corpus_file, cur_epoch, total_examples, total_words, callbacks
    gensims: Callable[[], Totals] = partial(_GENSIMS["_train_epoch_corpusfile"], self, *arguments, **kwargs)
    if not total_words:
        return gensims()  # For its error.
    epoch = _Epoch(self, cur_epoch, total_examples, total_words, is_file=True)
    reader = TaggedLineDocument if isinstance(self, Doc2Vec) else LineSentence
    return epoch.train(reader(corpus_file), callbacks, gensims)


@dataclasses.dataclass(frozen=True)
class _Epoch:
    model: Any
    number: int
    total_examples: int | None
    total_words: int | None
    is_file: bool

    def train(self, corpus: Any, callbacks: Sequence[Any], gensims: Callable[[], Totals]) -> Totals:
        model, started = self.model, time.perf_counter()
        source, scanned = _calls.scanned.pop(model, (None, None))
        if callbacks or not (source is corpus or source == files_of(corpus)):
            scanned = None
        if self.number == 0:
            _calls.runs.pop(model, None)
            if Word2Vec._train_epoch is not train_epoch:  # Otherwise `patch` has said it.
                warn_of_untested_version()
        kept = _calls.runs.pop(model, None)
        if kept is _LEFT_TO_GENSIM:
            return self._leave_to(gensims)
        is_reusable = kept is not None or (not callbacks and repeats_itself(corpus))
        run = kept or self._start(corpus, scanned)
        if isinstance(run, str):
            return self._leave_to(gensims, because=run)
        if run.sentences == 0 and not self.is_file:
            return _GENSIMS["_train_epoch"](model, [], self.number, self.total_examples, self.total_words)
        trained, loss = 0, 0.0
        try:
            if run.trainer:
                trained, loss = _turns.setdefault(model, _Turns()).run_epoch(run.trainer, self.number)
        except TrainingError:
            if isinstance(corpus, Iterator):  # It is used up.
                raise
            return self._leave_to(gensims, because=f"our kernels diverged with alpha={model.alpha:g}")
        if is_reusable:
            self._keep(run)
        return self._account(run, trained, loss, time.perf_counter() - started)

    def _start(self, source: Any, scanned: KeyedCorpus | None) -> _Run | str:
        """Read the corpus; or, without touching it, say why we cannot train on it."""
        model, total_examples, total_words = self.model, self.total_examples, self.total_words
        if reason := unsupported_reason(model):
            return reason
        try:
            options = options_of(model)
            adapt(model, 0)
        except OptionError as error:
            return str(error)
        is_tagged = isinstance(model, Doc2Vec)
        with closing(scanned or read(source, min(options.thread_count, usable_cpus()), is_tagged)) as corpus:
            ids = corpus.number(model.wv.key_to_index, every_line=is_tagged)
        if len(ids.rows) == 0:
            return _Run(None, corpus.tokens, corpus.sentences)
        size = int(ids.rows.max()) + 1  # Words from `add_vectors` come last, and have no output rows.
        arrays = adapt(model, size, corpus.tag_lists if isinstance(corpus, TaggedCorpus) else ())
        owner = weakref.proxy(model)  # A run must not keep its model alive.

        def rate(epoch: int, position: int) -> Any:
            words, sentences = ids.read_before(position, max(1, owner.batch_words))
            progress = 0.0
            if total_examples:
                progress = sentences / total_examples
            elif total_words:
                progress = words / total_words
            return owner._get_next_alpha(progress, epoch)

        options = dataclasses.replace(options, seed=int.from_bytes(model.random.bytes(8)))
        return _Run(ExternalTrainer(arrays, ids, options, rate), corpus.tokens, corpus.sentences)

    def _account(self, run: _Run, trained: int, loss: float, elapsed_s: float) -> Totals:
        model = self.model
        if model.compute_loss:
            model.running_training_loss += loss
        model.total_train_time += elapsed_s
        expected = self.total_examples, run.tokens, self.total_words
        model._log_epoch_end(self.number, run.sentences, *expected, trained, elapsed_s, self.is_file)
        return trained, run.tokens, run.trainer.chunks if run.trainer else 0

    def _leave_to(self, gensims: Callable[[], Totals], because: str | None = None) -> Totals:
        """This epoch, and the rest of the call."""
        if because:
            warn(f"fastvec leaves the training to gensim, at gensim's speed: {because}")
        self._keep(_LEFT_TO_GENSIM)
        return gensims()

    def _keep(self, run: _Run) -> None:
        if self.number + 1 < self.model.epochs:
            _calls.runs[self.model] = run


def warn_of_untested_version() -> None:
    if ".".join(gensim.__version__.split(".")[:2]) not in TESTED_VERSIONS:
        warn(f"fastvec is tested with gensim {', '.join(TESTED_VERSIONS)}, not with gensim {gensim.__version__}")
