"""What the guide for servers promises. `test_small_server.py` runs it, and so does `.ci/release` with no other package.

Usage: small_server.py prepare|serve|refuse|static FOLDER     The last needs tokenizers too.
"""

import importlib
import io
import os
import sys
from contextlib import redirect_stderr
from pathlib import Path

import numpy as np

import fastvec

TEXTS = ["a warm and funny film", "A dull, slow film!", "warm rain"]
STATIC = Path(__file__).resolve().parent / "data/static-v2.safetensors"


def answers():
    vectors, found = fastvec.load("v.safetensors").prepare(), {}
    found["embed"] = rows = vectors.embed(TEXTS)
    found["similar"] = [score for _, score in vectors.most_similar("warm", topn=3)]
    index = fastvec.Index.load("docs.index").prepare()
    index.add(["new", "gone"], rows[:2])
    index.remove(["gone"])
    index.save("changed.index")
    found["scores"], ids = fastvec.Index.load("changed.index").search(rows, k=2)
    found["ids"] = ids.astype(str)
    points = np.random.default_rng(0).normal(size=(500, 8))
    approximate = fastvec.Index(8, recall=0.9)
    approximate.add(range(len(points)), points)
    found["approximate"] = approximate.prepare().search(points[:5], k=1)[1]
    found["inferred"] = fastvec.load_model("doc2vec.model").infer(TEXTS)
    for name in "c.safetensors", "c.bin", "c.ftz":
        classifier = fastvec.Classifier.load(name)
        found[f"{name} labels"], found[name] = classifier.predict(TEXTS), classifier.predict_proba(TEXTS)
        found[f"{name} top"] = [top[0][0] for top in classifier.top(TEXTS)]
    return found


def prepare():
    """With the whole install: the files, and the right answers."""
    words = sorted(set(" ".join(TEXTS).lower().replace(",", "").replace("!", "").split()))
    vectors = fastvec.Vectors(words, np.random.default_rng(0).normal(size=(len(words), 8)))
    vectors.save("v.safetensors")
    vectors.save("v.txt.zst")
    vectors.index().save("docs.index")
    fastvec.Doc2Vec(dim=8, sample=0, threads=1).fit(TEXTS * 100).save("doc2vec.model")
    classifier = fastvec.Classifier(threads=1).fit(TEXTS * 10, ["good", "bad", "other"] * 10)
    classifier.save("c.safetensors")
    classifier.save("c.bin")
    classifier.quantize("100KB").save("c.ftz")
    np.savez("answers.npz", **answers())


def serve():
    found = answers()
    with np.load("answers.npz") as expected:
        for name in expected:
            if expected[name].dtype.kind == "f":
                np.testing.assert_allclose(found[name], expected[name], atol=1e-5, err_msg=name)
            else:
                np.testing.assert_array_equal(found[name], expected[name], err_msg=name)


def static():
    np.testing.assert_allclose(fastvec.load(STATIC).embed(["Cats?"]), [[0.6, 0.8]], atol=1e-6)


def refuse():
    vectors = fastvec.load("v.safetensors")
    for package, call in [
        ("tqdm", lambda: fastvec.train(TEXTS, min_count=1)),
        ("tqdm", lambda: fastvec.Classifier().fit(TEXTS * 10, ["good", "bad", "other"] * 10)),
        ("smart-open[lz4,zst]", lambda: fastvec.load("v.txt.zst")),
        ("smart-open[lz4,zst]", lambda: vectors.save("v.txt.xz")),
        ("tokenizers", static),
        ("scikit-learn", lambda: fastvec.Embedder),
        ("scikit-learn", lambda: fastvec.debias),
        ("scipy", lambda: fastvec.tasks.SentimentClassifier(vectors).fit(TEXTS * 10, [0, 1, 1] * 10)),
        (".[torch]", lambda: fastvec.tasks.embedding(vectors)),
    ]:
        try:
            call()
        except fastvec.errors.MissingExtraError as error:
            assert f'pip install "{package}"' in str(error), error
        else:
            raise AssertionError(f"nothing said that {package} is missing")
    with redirect_stderr(io.StringIO()) as printed:
        assert importlib.import_module("fastvec.cli").main(["info"]) == 1
    assert 'pip install "typer"' in printed.getvalue()


if __name__ == "__main__":
    os.chdir(sys.argv[2])
    {"prepare": prepare, "serve": serve, "refuse": refuse, "static": static}[sys.argv[1]]()
