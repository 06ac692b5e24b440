"""A text with a large vocabulary, made from a corpus with a small one."""

import os
from collections import Counter
from pathlib import Path

COMMON_WORDS = 10_000
COPIES = 2
PARTS = 8


def write_renamed(corpus: Path, path: Path) -> None:
    """Two copies of the corpus, then the corpus itself.

    Each copy is cut into eight parts. In each part, all but the 10,000 most frequent words get a suffix of that part's
    own, as in `walrus~11`. So frequent words keep their share of the text, and the tail grows as in a larger corpus.
    """
    lines = corpus.read_bytes().splitlines()
    counts = Counter(word for line in lines for word in line.split())
    common = {word for word, _ in counts.most_common(COMMON_WORDS)}
    with open(path, "wb") as file:
        for number, line in enumerate(lines * COPIES):
            suffix = b"~%d" % (number * PARTS // len(lines))
            file.write(b" ".join([word if word in common else word + suffix for word in line.split()]) + b"\n")
        file.writelines(line + b"\n" for line in lines)
        file.flush()
        os.fsync(file.fileno())  # Otherwise the write would compete with the run that is timed next.
