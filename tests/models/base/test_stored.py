"""Files that released versions wrote must go on opening."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import fastvec

DATA = Path(__file__).parents[2] / "data"
TEXT = ["the cat sat on the mat", "the dog sat on the log"] * 20
OPTIONS = {"dim": 4, "epochs": 2, "sample": 0, "threads": 1}


def test_version_1_model_opens_and_learns_on():
    model = fastvec.load_model(DATA / "word2vec-v1.model")
    assert isinstance(model, fastvec.CBOW)
    assert (model.options["subwords"], model.options["loss"], len(model.history)) == ((3, 3), "hierarchical", 2)
    assert list(model.vectors.words) == ["the", "on", "sat", "cat", "dog", "log", "mat"]
    np.testing.assert_allclose(model.vectors["cats"], [-0.005522717, 0.03769916, -0.0886727, -0.1319382], rtol=1e-5)
    assert "hen" in model.update(["the hen sat"] * 5).vectors


CHECKPOINTS = {
    "skipgram": (fastvec.SkipGram, OPTIONS),
    "cbow-deterministic": (fastvec.CBOW, OPTIONS | {"deterministic": True}),
    "cbow-subwords": (fastvec.CBOW, OPTIONS | {"subwords": (3, 3), "buckets": 50, "loss": "hierarchical"}),
    "glove": (fastvec.GloVe, {"dim": 4, "epochs": 2}),
}


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_version_1_checkpoint_resumes(name, tmp_path):
    """Each file was saved before the last of two epochs ended."""
    kind, options = CHECKPOINTS[name]
    path, epochs = shutil.copy(DATA / f"{name}-v1.checkpoint", tmp_path), []
    resumed = kind(checkpoint=path, callbacks=[lambda model: epochs.append(len(model.history))], **options).fit(TEXT)
    assert epochs == [2]
    # The file may come from another instruction set, whose square roots have only 11 bits.
    np.testing.assert_allclose(resumed.vectors.matrix, kind(**options).fit(TEXT).vectors.matrix, atol=2e-3)


@pytest.mark.parametrize(
    ("name", "message"), [("vectors-v1.safetensors", "vectors file"), ("skipgram-v1.checkpoint", "checkpoint file")]
)
def test_load_model_says_what_another_file_is(name, message):
    with pytest.raises(fastvec.FormatError, match=message):
        fastvec.load_model(DATA / name)
