"""What a word2vec kernel needs to know about a run, in both back ends."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastvec._kernels.training.merge import HotRows

NEGATIVE, HIERARCHICAL, SOFTMAX, NEGATIVE_AND_HIERARCHICAL = range(4)
# CBOW's hidden vector. With a sum of n rows, each takes 1/n of the step. Without subwords, a word is one row.
MEAN_OF_WORDS, MEAN_OF_ROWS, SUM_OF_ROWS = range(3)


class Tags(NamedTuple):
    """Doc2Vec: the tags of a line are further input rows of each of its windows. Windows may then have no width."""

    line_ends: NDArray[np.int64]  # The position among the ids of each line's end, also of a line without words.
    first_row: int  # The input row of tag 0. The words' rows come before it.
    starts: NDArray[np.int64]  # Line i has the tags numbers[starts[i] : starts[i + 1]]; if this is empty, the tag i.
    numbers: NDArray[np.uint32]
    max_tags: int  # Of one line.


class Plan(NamedTuple):
    """Tables that a run does not use are empty."""

    ids: NDArray[np.uint32]  # Word ids, with 0xFFFFFFFF after each line.
    keep: NDArray[np.uint32]  # A word stays if 32 random bits are at most this; the last entry serves all later ids.
    negatives: NDArray[np.uint32]  # Shuffled rows of (threshold, the word if 32 random bits are below it, or else).
    dim: int
    left: int
    right: int
    shrink: bool
    cbow: bool
    loss: int
    negative: int
    max_outputs: int  # The most output rows of one prediction, except for the softmax.
    # A word's Huffman path is paths[path_starts[w] : path_starts[w + 1]].
    path_starts: NDArray[np.int64] = np.zeros(1, np.int64)
    paths: NDArray[np.uint32] = np.zeros(0, np.uint32)  # 2 * output row + label.
    # With subwords, a word is the mean of the input rows that `parts` lists for it.
    part_starts: NDArray[np.int64] = np.zeros(1, np.int64)
    parts: NDArray[np.uint32] = np.zeros(0, np.uint32)
    max_parts: int = 1
    # Per part, or else per word, the share of a step that its row takes; 0 freezes it.
    shares: NDArray[np.float32] = np.zeros(0, np.float32)
    # The rest is for the native back end only.
    context: int = MEAN_OF_WORDS
    first_word_output: int = 0  # The output row of word 0, where nodes of the tree come before it.
    own_negatives: bool = False  # Whether each of skip-gram's context words draws negatives, and not each window.
    damps_repeats: bool = False  # Whether a window that repeats its words takes a smaller step.
    counts_kept: bool = False  # Whether the words that a chunk reports are only those that subsampling keeps.
    # If given, a word is the sum of its parts, each times its weight. Only with MEAN_OF_WORDS.
    part_weights: NDArray[np.float32] = np.zeros(0, np.float32)
    kin: NDArray[np.uint32] = np.zeros(0, np.uint32)  # If given, words of one kin count as repeats: "item17 item42".
    tags: Tags | None = None  # Only with MEAN_OF_WORDS, and without `own_negatives`. They always take whole steps.


class Weights(NamedTuple):
    """The matrices that one thread trains. The first rows of each are taken from its `hot` copy, which may be empty."""

    inputs: NDArray[np.float32]
    outputs: NDArray[np.float32]
    hot_inputs: NDArray[np.float32]
    hot_outputs: NDArray[np.float32]
    merging: HotRows | None = None  # All the copies, which the thread helps to merge as it goes.
    idle_walks: list[object] | None = None  # The native kernel keeps its state here, since set-up holds the GIL.


class Frozen(NamedTuple):
    """A trained Doc2Vec, as inference reads it. The tables are as in `Plan`, and the rows have no padding."""

    keep: NDArray[np.uint32]
    key: int  # Decides all random draws.
    outputs: NDArray[np.float32]
    negatives: NDArray[np.uint32]
    negative: int  # 0 turns negative sampling off.
    inputs: NDArray[np.float32]  # Only DM reads the words' rows. DBOW has a window without width.
    left: int
    right: int
    shrink: bool
    nodes: NDArray[np.float32] = np.zeros((0, 1), np.float32)  # The rows that `paths` name.
    path_starts: NDArray[np.int64] = np.zeros(1, np.int64)
    paths: NDArray[np.uint32] = np.zeros(0, np.uint32)
    longest_path: int = 0
