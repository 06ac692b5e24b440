"""The tree of the hierarchical softmax (Morin and Bengio 2005), whose inner nodes are the output rows.

A tree over n words is an array of links, 2 * parent + branch: n for the words, then n - 1 for the inner nodes.
Inner node 0 is the root, whose link is -1. The chance of branch 1 is sigmoid(input . output[parent]).
"""

import numpy as np
from numpy.typing import NDArray

from fastvec._kernels.training import huffman_links

Links = NDArray[np.int64]


def build_tree(counts: NDArray[np.int64]) -> Links:
    order = np.argsort(-counts, kind="stable")
    links = huffman_links(np.maximum(counts[order], 1))
    links[order] = links[: len(counts)].copy()
    return links


def grow_tree(old: Links, old_rows: NDArray[np.int64], counts: NDArray[np.int64]) -> tuple[Links, int]:
    """Put a new root over the old tree and a tree of the new words, so that the old nodes keep their meaning.

    `old_rows` are the old words' new ids. Also returns by how much the old inner nodes' numbers have risen.
    """
    size = len(counts)
    new_rows = np.setdiff1d(np.arange(size), old_rows)
    links = np.full(2 * size - 1, -1, np.int64)
    shift = int(len(new_rows) > 0)
    subtrees = [(old, old_rows)] + ([(build_tree(counts[new_rows]), new_rows)] if shift else [])
    first_node = shift
    for branch, (tree, rows) in enumerate(subtrees):
        moved = np.where(tree < 0, branch if shift else -1, tree + 2 * first_node)
        links[rows] = moved[: len(rows)]
        links[size + first_node : size + first_node + len(rows) - 1] = moved[len(rows) :]
        first_node += len(rows) - 1
    return links, shift


def is_tree(links: Links, size: int) -> bool:
    """Whether every link leads to an earlier inner node, so that all paths end."""
    limits = np.concatenate([np.full(size, size - 1), np.arange(size - 1)])
    return (
        links.dtype == np.int64 and links.shape == limits.shape and bool(np.all((links >= -1) & (links < 2 * limits)))
    )


def word_paths(links: Links) -> tuple[NDArray[np.int64], NDArray[np.uint32]]:
    """`(starts, steps)`: the links from word w up to the root are `steps[starts[w] : starts[w + 1]]`."""
    size = (len(links) + 1) // 2
    levels, depths = [], np.zeros(size, np.int64)
    words, link = np.arange(size), links[:size]
    while (below_root := link >= 0).any():
        words, link = words[below_root], link[below_root]
        levels.append((words.astype(np.uint32), link.astype(np.uint32)))
        depths[words] += 1
        link = links[size + link // 2]
    starts = np.concatenate([[0], np.cumsum(depths)])
    steps = np.empty(starts[-1], np.uint32)
    for level, (owners, taken) in enumerate(levels):
        steps[starts[owners] + level] = taken
    return starts, steps


def word_probabilities(links: Links, node_scores: NDArray[np.float64]) -> NDArray[np.float64]:
    starts, steps = word_paths(links)
    signed = np.where(steps & 1, 1, -1) * node_scores[steps >> 1]
    probabilities: NDArray[np.float64] = np.exp(-np.add.reduceat(np.logaddexp(0, -signed), starts[:-1]))
    return probabilities
