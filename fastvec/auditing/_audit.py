"""Runs the measures of an audit."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from fastvec._checks import check_int
from fastvec._io import StrPath
from fastvec.auditing._findings import findings
from fastvec.auditing._quality import quality
from fastvec.auditing._report import Lean, Measure, Reading, Report, Sample
from fastvec.bias import (
    WORDS_PER_SIDE,
    Concept,
    ConceptLike,
    LocatedConcept,
    Lookup,
    load_concept,
    mean_lean,
    measure_weat,
    name_some,
    split_side,
)
from fastvec.errors import OptionError
from fastvec.vectors import NEGLIGIBLE, Ids, Vectors, check_vectors, coordinates, unit_rows

_EXTREMES_PER_SIDE = 5
_FEWEST_HELD_OUT = 15  # A side. With fewer, a probe's accuracy is mostly luck.
_PICTURED = 600


def _aligned(before: Vectors, after: Vectors) -> Vectors:
    check_vectors(after, "after")
    if before.dim != after.dim:
        raise OptionError(f"before has {before.dim} dimensions and after {after.dim}; pass the same vectors, debiased")
    if before.words == after.words:
        return after
    for one, other, name in ((before, after, "before"), (after, before, "after")):
        if extra := list(islice((word for word in one if word not in other), 5)):
            raise OptionError(
                f"before and after have different words: only {name} has {name_some(extra)}, for example; "
                "select the same words from both"
            )
    return after.select(before.words)


def _extremes(columns: Sequence[Vectors], located: LocatedConcept, labels: Sequence[str], probes: Ids) -> list[Lean]:
    """For each group, the probes that leant furthest its way, with their cosines before and after."""
    towards = unit_rows(located.means @ located.basis)
    cosines = [coordinates(vectors.matrix[probes], towards) for vectors in columns]
    return [
        Lean(columns[0].words[probes[i]], label, *(float(column[i, side]) for column in cosines))
        for side, label in enumerate(labels)
        for i in np.argsort(-cosines[0][:, side], kind="stable")[:_EXTREMES_PER_SIDE]
        if cosines[0][i, side] > NEGLIGIBLE
    ]


def _associations(columns: Sequence[Vectors], lookup: Lookup, concept: Concept, seed: int) -> list[Measure]:
    measures = []
    for test in concept.weat:
        sets = [lookup.words(key, getattr(test, key), required=False) for key in "xyab"]
        # One target against one gives an effect size of +-sqrt(2), whatever their vectors.
        if all(map(len, sets)) and len(sets[0]) + len(sets[1]) > 2:
            results = (measure_weat(vectors.matrix, sets, [], seed=seed) for vectors in columns)
            readings = [Reading(result.effect_size, f"p = {result.p_value:.2g}") for result in results]
        else:
            readings = [Reading(None, "the vocabulary has too few of its words")] * len(columns)
        measures.append(Measure.of("association", f"WEAT {test.name}", readings, 0.0))
    untested = [Reading(None, "the concept has no weat lists")] * len(columns)
    return measures or [Measure.of("association", "WEAT", untested)]


def _recovery(columns: Sequence[Vectors], held_out: Ids, seed: int) -> list[Measure]:
    """`held_out` has a row of ids for each side."""
    from fastvec.auditing import _probes

    count, per_side = held_out.shape
    sides = np.repeat(np.arange(count), per_side)
    rows = [unit_rows(vectors.matrix[held_out.ravel()]).astype(np.float32) for vectors in columns]
    too_few = Reading(None, f"needs {_FEWEST_HELD_OUT} biased words a side that no eraser was fitted on")
    tests = {
        "linear probe": _probes.linear_probe,
        "MLP probe": _probes.mlp_probe,
        f"{count}-means": _probes.clustering,
        "same-side neighbours": _probes.same_side_neighbours,
    }
    enough = per_side >= _FEWEST_HELD_OUT
    return [
        Measure.of("recovery", name, [test(x, sides, seed) if enough else too_few for x in rows], 1 / count)
        for name, test in tests.items()
    ]


def audit(
    vectors: Vectors,
    concept: ConceptLike = "gender",
    after: Vectors | None = None,
    *,
    sets: StrPath | Iterable[StrPath] | None = None,
    per_side: int = WORDS_PER_SIDE,
    seed: int = 0,
) -> Report:
    """Measure a concept's bias in `vectors` and, side by side, in the same vectors `after` debiasing.

    The direction and each word's side come from `vectors`. `sets` are names or files of similarity and analogy
    sets; by default the named ones that are cached. Probes use 30% of the `per_side` most biased words of each group.
    """
    check_vectors(vectors)
    if isinstance(concept, Vectors):
        raise OptionError("the second argument is the concept; pass the debiased vectors as after=")
    concept = load_concept(concept)
    per_side, seed = check_int("per_side", per_side, 1), check_int("seed", seed, 0, 2**31)
    columns = [vectors] if after is None else [vectors, _aligned(vectors, after)]
    with Lookup(vectors) as lookup:
        located = LocatedConcept(lookup, concept)
        probes = np.unique(lookup.words("probes", concept.probes, required=bool(concept.probes)))
        associations = _associations(columns, lookup, concept, seed)
        costs = quality(columns, sets)
    unprobed = Reading(None, "the concept has no probes")
    leans = [Reading(mean_lean(v.matrix[probes], located.basis)) if len(probes) else unprobed for v in columns]

    words = vectors.words
    fitted = {word for column in columns for step in column._extras.debiasing for word in step.fitted_words}
    unseen = [split_side(words, side, fitted)[1] for side in located.most_biased(per_side)]
    held_out = np.array([side[: min(map(len, unseen))] for side in unseen])
    measures = [
        Measure.of("direction", "DirectBias", leans),
        *associations,
        *_recovery(columns, held_out, seed),
        *costs,
    ]

    pictured = held_out[:, : _PICTURED // len(held_out)]
    return Report(
        concept=concept.name,
        labels=tuple(concept.labels),
        vocabulary=len(vectors),
        compared=after is not None,
        methods=() if after is None else tuple(step.method for step in after._extras.debiasing),
        explained_variance=located.explained_variance,
        extremes=tuple(_extremes(columns, located, concept.labels, probes)),
        measures=tuple(measures),
        findings=tuple(findings(measures, concept.name, held_out.size, compared=after is not None)),
        held_out_words=tuple(words[i] for i in held_out.ravel()),
        missing=tuple(lookup.missing),
        _sample=Sample(
            [words[i] for i in pictured.ravel()],
            [label for label in concept.labels for _ in range(pictured.shape[1])],
            [column.matrix[pictured.ravel()] for column in columns],
        ),
    )
