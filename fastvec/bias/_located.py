"""A concept located in one set of vectors: its subspace, its words' ids, and the words that lean furthest."""

import zlib
from collections.abc import Collection, Sequence

import numpy as np

from fastvec.bias._concept import Concept
from fastvec.bias._direction import centred_groups, principal_axes
from fastvec.bias._lookup import Lookup
from fastvec.vectors import NEGLIGIBLE, Floats, Ids, coordinates

WORDS_PER_SIDE = 2500
HELD_OUT_SHARE = 0.3
# As in Gonen and Goldberg 2019. Among rarer words, the extremes are mostly noise and foreign names.
COMMON_WORDS = 50_000

_CASES = (str.lower, str.capitalize, str.title, str.upper)


class LocatedConcept:
    def __init__(self, lookup: Lookup, concept: Concept) -> None:
        self.vectors = lookup.vectors
        self.groups = _distinct(lookup.tuples(f"the groups of {concept.name}", concept.groups))
        centred = centred_groups(self.vectors.matrix, self.groups)
        axes, shares = principal_axes(centred)
        self.basis = axes[: len(concept.labels) - 1]
        self.explained_variance = float(shares[: len(self.basis)].sum())
        self.means = centred.mean(axis=0) @ self.basis.T

        equalize = lookup.tuples("equalize", concept.equalize, required=False)
        keep = [lookup.words("keep", concept.keep, required=False)]
        tuples = [*concept.groups, *concept.equalize]
        # A word stays definitional when its tuple goes for want of a partner.
        listed = [word for item in tuples for word in item]
        keep.append(lookup.words("keep", listed, required=False))
        if concept.any_case:
            quiet = Lookup(self.vectors)
            forms = (case(word).replace(" ", "_") for word in (*listed, *concept.keep) for case in _CASES)
            keep.append(quiet.ids(form for form in forms if form in self.vectors))
            recased = ([case(word).replace(" ", "_") for word in item] for item in concept.equalize for case in _CASES)
            equalize += [quiet.ids(item) for item in recased if all(word in self.vectors for word in item)]
        self.equalize = _distinct(equalize)
        self.definitional = np.unique(np.concatenate(keep))

    def sides(self, rows: Floats) -> tuple[Ids, Floats]:
        """Each row's nearest group mean in the subspace, and by how much it beats the runner-up."""
        closeness = coordinates(rows, self.basis) @ self.means.T - (self.means**2).sum(axis=1) / 2
        ranked = np.sort(closeness, axis=1)
        return closeness.argmax(axis=1), ranked[:, -1] - ranked[:, -2]

    def most_biased(self, per_side: int) -> list[Ids]:
        """For each group, equally many common words that lean furthest its way; at most half of all words."""
        common = self.vectors.matrix[:COMMON_WORDS]
        sides, margins = self.sides(common)
        eligible = np.setdiff1d(np.flatnonzero((margins > NEGLIGIBLE) & common.any(axis=1)), self.definitional)
        eligible = eligible[np.argsort(-margins[eligible], kind="stable")]
        by_side = [eligible[sides[eligible] == side] for side in range(len(self.means))]
        count = min(per_side, len(eligible) // (2 * len(by_side)), *map(len, by_side))
        return [ids[:count] for ids in by_side]


def split_side(words: Sequence[str], side: Ids, fitted: Collection[str] = ()) -> tuple[Ids, Ids]:
    """One side's words as (for fitting, held out), the latter free of `fitted` words.

    The order is by a hash of each word, so that erasers and the audit agree on it even when the vectors
    went through a file format that cannot record the fitted words.
    """
    shuffled = sorted(side, key=lambda i: zlib.crc32(words[i].encode(errors="surrogatepass")))
    held_out = np.array([i for i in shuffled if words[i] not in fitted][: round(HELD_OUT_SHARE * len(side))], np.int64)
    return np.setdiff1d(side, held_out), held_out


def _distinct(tuples: list[Ids]) -> list[Ids]:
    """Without the repeats that arise when ("Dad", "Mom") and ("dad", "mom") find the same rows."""
    return list({frozenset(ids.tolist()): ids for ids in reversed(tuples)}.values())[::-1]
