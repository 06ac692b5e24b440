"""`Embedder`, a scikit-learn transformer. It imports scikit-learn, so it is imported only when it is asked for."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from fastvec._checks import MAX_THREADS, check_flag, check_int
from fastvec._text import text_batches
from fastvec.errors import OptionError
from fastvec.vectors._load import load
from fastvec.vectors._vectors import Vectors


class Embedder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns texts into rows by `Vectors.embed`, whose options it takes.

    `source` is `Vectors`, a path to load in `fit`, or a model such as `SkipGram()`, a copy of which `fit` trains on
    the texts, split as they are for embedding. The vectors in use are `vectors_`.
    """

    def __init__(
        self, source: Any, *, tokenizer: Any = None, normalize: bool = False, threads: int | None = None
    ) -> None:
        self.source = source
        self.tokenizer = tokenizer
        self.normalize = normalize
        self.threads = threads

    def fit(self, X: Any, y: Any = None) -> Self:
        check_flag("normalize", self.normalize)
        if self.threads is not None:
            check_int("threads", self.threads, 1, MAX_THREADS)
        source, texts = self.source, _column(X)
        if isinstance(source, Vectors):
            self.vectors_ = source
        elif isinstance(source, str | os.PathLike):
            self.vectors_ = load(source)
        elif hasattr(type(source), "vectors") and hasattr(source, "fit"):
            model = clone(source)
            if self.tokenizer not in (None, "auto"):
                model.set_params(tokenizer=self.tokenizer)
            self.vectors_ = model.fit(chain.from_iterable(text_batches(texts))).vectors
        else:
            raise OptionError(f"source must be Vectors, a path, or a model such as SkipGram(), not {source!r:.80}")
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        tokenizer = self.tokenizer
        # Vectors remember a tokenizer's name, but not a function.
        if tokenizer is None and callable(trained_with := getattr(self.source, "options", {}).get("tokenizer")):
            tokenizer = trained_with
        rows = self._vectors().embed(_column(X), tokenizer=tokenizer, normalize=self.normalize, threads=self.threads)
        return np.asarray(rows)

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[np.float32]:
        texts = list(X) if isinstance(X, Iterator) else X  # Training would use an iterator up.
        return self.fit(texts, y).transform(texts)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        return np.array([f"embedder{i}" for i in range(self._vectors().dim)], object)

    def _vectors(self) -> Vectors:
        if isinstance(self.source, Vectors):
            return self.source
        check_is_fitted(self)
        return self.vectors_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        tags.requires_fit = not isinstance(self.source, Vectors)
        return tags


def _column(texts: Any) -> Any:
    """The texts, also from a table of one column, which is how `ColumnTransformer` passes a list of one name."""
    if isinstance(texts, Mapping):
        raise OptionError("X must be a list of texts, not a dict; pass one of its columns, or its values")
    if len(shape := getattr(texts, "shape", ())) < 2:
        if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
            raise OptionError(f"X must be a list of texts, not {texts!r:.80}; for one text, write [text]")
        return texts
    if shape[1:] != (1,):
        raise OptionError(f"X must be one column of texts, not a table of shape {shape}")
    return np.asarray(texts, object)[:, 0]
