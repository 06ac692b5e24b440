import json
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import fastvec
from fastvec.errors import MissingExtraError


def test_the_words_are_the_tokens_with_their_weighted_rows(model2vec_folder):
    folder, model = model2vec_folder(clusters=7)
    vectors = fastvec.load(folder)
    assert vectors.words == list(model.tokens)
    np.testing.assert_allclose(vectors.matrix, model.embedding[model.token_mapping] * model.weights[:, None], 1e-6)
    assert fastvec.load(folder, format="model2vec", limit=5).words == vectors.words[:5]


def test_bfloat16_is_widened(model2vec_folder):
    import safetensors.torch
    import torch

    folder, model = model2vec_folder()
    rows = torch.tensor(model.embedding).bfloat16()
    safetensors.torch.save_file({"embeddings": rows}, folder / "model.safetensors")
    assert np.array_equal(fastvec.load(folder).matrix, rows.float().numpy())


def put(name, text):
    return lambda folder: (folder / name).write_text(text if isinstance(text, str) else json.dumps(text))


def cut(name):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:-20])


def tensors(change):
    return lambda folder: save_file(
        change(load_file(folder / "model.safetensors")["embeddings"]), folder / "model.safetensors"
    )


def without_unknown_token(folder):
    definition = json.loads((folder / "tokenizer.json").read_bytes())
    definition["model"]["unk_token"] = "absent"
    put("tokenizer.json", definition)(folder)


def module(kind, path=""):
    return {"type": kind, "path": path}


STATIC = "sentence_transformers.models.StaticEmbedding"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "tokenizer.json").unlink(), "lacks tokenizer.json"),
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "lacks model.safet"),
        (lambda folder: (folder / "config.json").unlink(), "lacks config.json"),
        (cut("model.safetensors"), "model.safetensors is damaged or cut short"),
        (cut("tokenizer.json"), "tokenizer.json is damaged"),
        (cut("config.json"), "config.json is damaged"),
        (put("model.safetensors", "version https://git-lfs.github.com/spec/v1\n"), "git lfs pull"),
        (put("tokenizer.json", {"model": 3}), "tokenizer.json: the model's tokenizer is damaged"),
        (without_unknown_token, "tokenizer.json: the model's tokenizer is damaged"),
        (put("config.json", []), "holds a list"),
        (put("config.json", {"max_length": "long"}), "max_length"),
        (put("config.json", {"max_length": -1}), "limit on the length"),
        (put("config.json", {"normalize": "no"}), "wrong type"),
        (put("modules.json", [3]), "a module lacks its type"),
        (put("modules.json", [module(STATIC, "../other")]), "leaves the folder"),
        (put("modules.json", [module("sentence_transformers.models.Transformer")]), "not a static model"),
        (put("modules.json", [module(STATIC), module("sentence_transformers.models.Dense")]), "Dense"),
        (put("modules.json", [module("own_code.StaticEmbedding")]), "own_code.* runs only"),
        (tensors(lambda rows: {"other": rows}), "no matrix named"),
        (tensors(lambda rows: {"embeddings": rows[0]}), "no matrix named"),
        (tensors(lambda rows: {"embeddings": rows[1:]}), r"tokenizer has \d+ tokens"),
        (tensors(lambda rows: {"embeddings": rows, "weights": rows[0]}), r"tokenizer has \d+ tokens"),
        (tensors(lambda rows: {"embeddings": rows, "mapping": np.full(len(rows), -1)}), "mapping names rows"),
        (tensors(lambda rows: {"embeddings": rows * np.nan}), "NaN"),
    ],
)
def test_a_damaged_folder_gets_one_clear_error(model2vec_folder, damage, message):
    folder, _ = model2vec_folder()
    damage(folder)
    with pytest.raises(fastvec.FormatError, match=message) as caught:
        fastvec.load(folder)
    assert str(folder) in str(caught.value) and "\n" not in str(caught.value)


def test_another_folder_is_not_taken_for_a_model(tmp_path):
    with pytest.raises(fastvec.FileError, match="holds no static model"):
        fastvec.load(tmp_path)


def test_a_missing_extra_is_named(model2vec_folder, monkeypatch):
    folder, _ = model2vec_folder()
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(MissingExtraError, match=r"fastvec\[hub\]"):
        fastvec.load(folder)


def test_only_a_static_model_is_saved_as_version_2(model2vec_folder, tmp_path):
    static = fastvec.load(model2vec_folder()[0])
    for version, vectors in enumerate([fastvec.Vectors(static.words, static.matrix), static], 1):
        vectors.save(tmp_path / "v.safetensors")
        assert rb"\"version\": %d" % version in (tmp_path / "v.safetensors").read_bytes()


def test_a_format_that_loses_the_tokenizer_warns(model2vec_folder, tmp_path):
    vectors = fastvec.load(model2vec_folder("words")[0]).select(["the"])
    with pytest.warns(fastvec.FastvecWarning, match="no place for this model's tokenizer"):
        vectors.save(tmp_path / "v.txt")


def test_commands_take_a_folder(model2vec_folder, cli, tmp_path):
    folder, _ = model2vec_folder()
    assert json.loads(cli("info", folder, "--json").out)["format"] == "static model"
    assert cli("convert", folder, tmp_path / "v.safetensors").code == 0
    assert "the model's own" in cli("info", tmp_path / "v.safetensors").out
