"""What debiasing cost in similarity and analogy scores."""

import os
from collections.abc import Iterable, Sequence

from fastvec import datasets
from fastvec._io import StrPath
from fastvec.auditing._report import Measure, Reading
from fastvec.evaluate import NAMED, Lookup, Pairs, Questions, answer, correlate, read_set
from fastvec.vectors import Vectors

_ANALOGY_WORDS = 30_000  # word2vec's own limit; the work grows with it.


def _score(vectors: Vectors, items: Pairs | Questions) -> Reading:
    if isinstance(items, Questions):
        result = answer(Lookup(vectors, _ANALOGY_WORDS, True), items)
        return Reading(result.accuracy if result.found else None, f"{result.found:,} of {result.total:,} found")
    found, correlations = correlate(Lookup(vectors, 300_000, True), items)
    return Reading(None if correlations is None else correlations[0], f"{found:,} of {len(items.words):,} found")


def quality(columns: Sequence[Vectors], sets: StrPath | Iterable[StrPath] | None) -> list[Measure]:
    """A row for each of `sets`, or else for each named set, measured only if it is cached."""
    chosen = NAMED if sets is None else [sets] if isinstance(sets, str | os.PathLike) else sets
    measures = []
    for source in chosen:
        if sets is None and not datasets._cached(str(source)):
            name, readings = str(source), [Reading(None, "not cached; name it in sets to fetch it")] * len(columns)
        else:
            items = source if isinstance(source, Pairs | Questions) else read_set(source)
            name, readings = items.name, [_score(vectors, items) for vectors in columns]
        measures.append(Measure.of("quality", name, readings))
    return measures
