"""What a word2vec kernel needs to know about a run, in both back ends."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

NEGATIVE, HIERARCHICAL, SOFTMAX = range(3)


class Plan(NamedTuple):
    """Tables that a run does not use are empty."""

    ids: NDArray[np.uint32]  # Word ids, with 0xFFFFFFFF after each line.
    keep: NDArray[np.uint32]  # A word stays if 32 random bits are at most this; the last entry serves all later ids.
    noise: NDArray[np.uint32]  # Shuffled rows of (threshold, the word if 32 random bits are below it, the word if not).
    path_starts: NDArray[np.int64]  # A word's Huffman path is paths[path_starts[w] : path_starts[w + 1]].
    paths: NDArray[np.uint32]  # 2 * output row + label.
    part_starts: NDArray[np.int64]  # With subwords, a word is the mean of the input rows that `parts` lists for it.
    parts: NDArray[np.uint32]
    frozen: NDArray[np.uint8]  # Per word, whether its input row stays as it is.
    shares: NDArray[np.float32]  # Per word, the share of its step that its input rows take.
    dim: int
    left: int
    right: int
    shrink: bool
    cbow: bool
    loss: int
    negative: int
    most_outputs: int  # The most output rows of one prediction, except for the softmax.
    most_parts: int


class Weights(NamedTuple):
    """The matrices that one thread trains. The first rows of each are taken from its `hot` twin, which may be empty."""

    inputs: NDArray[np.float32]
    outputs: NDArray[np.float32]
    hot_inputs: NDArray[np.float32]
    hot_outputs: NDArray[np.float32]
