"""From `Vectors` to a PyTorch layer, and back."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fastvec._checks import check_flag, require
from fastvec.errors import OptionError
from fastvec.tasks._lexicon import with_matrix
from fastvec.vectors import Vectors, check_vectors

if TYPE_CHECKING:
    import torch


def embedding(vectors: Vectors, trainable: bool = False, *, sparse: bool = False) -> torch.nn.Embedding:
    """A layer for `vectors.ids`: a copy of the matrix, then zero rows for `<UNK>` and for padding.

    With `sparse`, a step costs in proportion to the batch, but needs an optimiser such as `SparseAdam`.
    """
    check_vectors(vectors)
    torch = require("torch", "torch")
    weight = np.concatenate([vectors.matrix, np.zeros((2, vectors.dim), np.float32)])
    return torch.nn.Embedding.from_pretrained(
        torch.from_numpy(weight),
        freeze=not check_flag("trainable", trainable),
        padding_idx=len(vectors) + 1,
        sparse=check_flag("sparse", sparse),
    )


def to_vectors(layer: torch.nn.Embedding, vectors: Vectors) -> Vectors:
    """The present rows of a layer that `embedding(vectors)` made, without `<UNK>` and padding."""
    check_vectors(vectors)
    if not hasattr(layer, "weight"):
        raise OptionError(f"expected the layer that tasks.embedding made, not {type(layer).__name__}")
    shape, expected = tuple(layer.weight.shape), (len(vectors) + 2, vectors.dim)
    if shape != expected:
        raise OptionError(f"the layer has shape {shape}, not {expected}; pass the vectors that it was made from")
    matrix = layer.weight.detach()[:-2].float().cpu().numpy().copy()
    if not np.isfinite(matrix).all():
        raise OptionError("the layer holds NaN or infinity, so its training diverged; lower the learning rate")
    return with_matrix(vectors, matrix)
