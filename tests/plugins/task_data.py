from types import SimpleNamespace

import numpy as np
import pytest

from fastvec import Vectors

# Each group's vectors lie close together. Training data uses the first four words of a group, never the fifth.
GROUPS = {
    "good": "good great fine lovely superb",
    "bad": "bad awful poor dull dreadful",
    "thing": "food film plot music staff",
    "person": "ann bob eve tom zoë",
    "place": "paris rome oslo lima kyoto",
}
OTHERS = "the was not but and went to met new . , do n't 's u.s. well-known smith"


@pytest.fixture(scope="session")
def vectors():
    rng = np.random.default_rng(0)
    rows = {word: rng.normal(size=16) for word in OTHERS.split()}
    for words in GROUPS.values():
        centre = rng.normal(size=16)
        rows |= {word: centre + 0.2 * rng.normal(size=16) for word in words.split()}
    return Vectors(list(rows), np.array(list(rows.values())))


@pytest.fixture(scope="session")
def generate():
    def picker(seed):
        rng = np.random.default_rng(seed)
        return rng, lambda group: GROUPS[group].split()[rng.integers(4)]

    def reviews(count, seed=0):
        _, pick = picker(seed)
        labels = [("bad", "good")[i % 2] for i in range(count)]
        return [f"The {pick('thing')} was {pick(label)}." for label in labels], labels

    def negations(count, seed=0):
        """Pairs with the same words and opposite labels."""
        _, pick = picker(seed)
        texts = []
        for _ in range(count // 2):
            thing, good, bad = pick("thing"), pick("good"), pick("bad")
            texts += [f"the {thing} was not {good} but {bad}", f"the {thing} was not {bad} but {good}"]
        return texts, [0, 1] * (count // 2)

    def tagged(count, seed=0):
        rng, pick = picker(seed)
        sentences, tags = [], []
        for _ in range(count):
            first, long = [pick("person").title(), "Smith"][: rng.integers(1, 3)], rng.random() < 0.5
            group, kind = (("person", "PER"), ("place", "LOC"))[rng.integers(2)]
            middle = ["went", "to"] if long else ["met"]
            sentences.append([*first, *middle, pick(group).title(), "."])
            tags.append([*["B-PER", "I-PER"][: len(first)], *["O"] * len(middle), f"B-{kind}", "O"])
        return sentences, tags

    def lines(count, seed=0):
        _, pick = picker(seed)
        return [f"{pick('person')} went to {pick('place')}" for _ in range(count)]

    return SimpleNamespace(reviews=reviews, negations=negations, tagged=tagged, lines=lines)
