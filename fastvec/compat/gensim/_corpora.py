"""gensim's kinds of corpus."""

import codecs
import os
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from gensim import utils
from gensim.models.word2vec import MAX_WORDS_IN_BATCH, LineSentence, PathLineSentences

from fastvec.corpus import KeyedCorpus

_CHUNK_BYTES = 1 << 18


def read(corpus: Any, threads: int) -> KeyedCorpus:
    if (paths := files_of(corpus)) is None:
        return KeyedCorpus.of_sentences(corpus, threads)
    return KeyedCorpus.of_text(_text(paths), threads, corpus.max_sentence_length)


def repeats_itself(corpus: Any) -> bool:
    """Whether every pass gives the same tokens. Any other iterable may shuffle or sample anew each time."""
    return files_of(corpus) is not None or (
        type(corpus) in (list, tuple) and set(map(type, corpus)) <= {list, tuple, str}
    )


def files_of(corpus: Any) -> list[Any] | None:
    """The files of one of gensim's own readers, if it reads them whole and leaves ordinary lines uncut."""
    if type(corpus) not in (LineSentence, PathLineSentences):
        return None
    paths = corpus.input_files if type(corpus) is PathLineSentences else [corpus.source]
    is_plain = corpus.limit is None and corpus.max_sentence_length >= MAX_WORDS_IN_BATCH
    return paths if is_plain and all(isinstance(path, str | os.PathLike) for path in paths) else None


def _text(paths: Iterable[Any]) -> Iterator[str]:
    for path in paths:
        with utils.open(path, "rb") as file:
            yield from codecs.iterdecode(iter(partial(file.read, _CHUNK_BYTES), b""), "utf-8")
        yield "\n"
