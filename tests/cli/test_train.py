import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

import fastvec


@pytest.mark.parametrize("model", ["skipgram", "cbow", "glove"])
def test_train_gives_what_the_api_gives(cli, text_file, tmp_path, model):
    output = tmp_path / "v.safetensors"
    flags = ["--model", model, "--dim", 12, "--window", "3,1", "--threads", 1, "--seed", 4]
    result = cli("train", "-", "-o", output, *flags, input=text_file.read_text())
    assert (result.code, result.err) == (0, "")
    expected = fastvec.train(text_file, model, dim=12, window=(3, 1), threads=1, seed=4)
    assert np.array_equal(fastvec.load(output).matrix, expected.matrix)
    facts = json.loads(cli("info", output, "--json").out)
    assert (facts["format"], facts["words"], facts["dim"], facts["tokenizer"]) == ("native", 72, 12, "text")
    assert [facts["training"][name] for name in ("model", "window", "seed")] == [model, [3, 1], 4]
    assert re.search(r"training: seed +4\b", cli("info", output).out)


@pytest.mark.parametrize("command", [["train"], ["classify", "fit"]])
def test_wildcards_that_the_shell_left_are_expanded(cli, tmp_path, command):
    folder, output = tmp_path / "[new]", tmp_path / "out.safetensors"
    folder.mkdir()
    for name in "a.txt", "b.txt", "c.log":
        (folder / name).write_text(f"__label__{name} red{name[0]} green blue\n" * 20)
    assert cli(*command, folder / "*.txt", "-o", output).code == 0
    assert {"reda", "redb", "redc"} & set(fastvec.load(output).words) == {"reda", "redb"}
    assert "?.csv" in cli(*command, folder / "?.csv", "-o", output).err
    assert "overwritten" in cli(*command, folder / "*.txt", "-o", folder / "b.txt").err


def test_train_updates_a_saved_model_and_tunes_given_vectors(cli, text_file, tmp_path):
    first, second, third, model = (tmp_path / name for name in ("a.vec", "b.vec", "c.vec", "model"))
    cli("train", text_file, "-o", first, "--dim", 8, "--no-shrink-window", "--save-model", model)
    updated = cli("train", text_file, text_file, "-o", second, "--update", model, "--epochs", 1, "--json")
    assert [epoch["words"] for epoch in json.loads(updated.out)["history"]] == [15_000] * 5 + [30_000]
    cli("train", text_file, "-o", third, "--initial", first, "--freeze")
    assert third.read_text() == first.read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.txt", "-o", "v.txt"], "absent.txt"),
        (["absent.txt", "-o", "absent/v.txt"], "cannot write"),
        (["absent.txt", "-o", "v.docx"], "docx"),
        (["text.txt", "-o", "text.txt"], "overwritten"),
        (["text.txt", "-o", "v.txt"], "--min-count 5"),
        (["text.txt", "-o", "v.txt", "--dim", "0"], "dim"),
        (["text.txt", "-o", "v.txt", "--dim", "many"], "--dim"),
        (["text.txt", "-o", "v.txt", "--window", "wide"], "--window"),
        (["text.txt", "-o", "v.txt", "--model", "bert"], "bert"),
        (["text.txt", "-o", "v.txt", "--model", "glove", "--negative", "3"], "negative"),
        (["text.txt"], "--output"),
        (["text.txt", "-o", "v.txt", "--workers", "2"], "use --threads"),
        (["absent.txt", "-o", "text.txt", "--update", "text.txt"], "overwritten"),
        ([".", "-o", "text.txt"], "read as text"),
        ([".", "-o", "v.txt", "--checkpoint", "run"], "read as text"),
    ],
)
def test_a_mistake_is_one_line(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text("too little text\n")
    result = cli("train", *arguments)
    assert result.code != 0 and result.out == ""
    assert message in result.err and result.err.count("\n") == 1
    assert os.listdir(tmp_path) == ["text.txt"]


@pytest.mark.slow
def test_demo_finds_sensible_neighbours(cli):
    result = json.loads(cli("demo", "--json").out)
    assert result["words"] > 500_000
    assert {"year", "day"} & set(result["neighbours"]["month"])


@pytest.mark.slow
@pytest.mark.parametrize(("name", "works"), [("portable", True), ("mmx", False)])
def test_the_environment_forces_an_instruction_set(name, works):
    command = [sys.executable, "-m", "fastvec", "info", "--json"]
    run = subprocess.run(command, env=os.environ | {"FASTVEC_ISA": name}, capture_output=True, text=True)
    if works:
        assert json.loads(run.stdout)["instruction_set"] == name
    else:
        assert run.returncode == 1 and run.stderr.startswith("fastvec: error: FASTVEC_ISA")


def test_info_describes_a_saved_model(cli, lines, tmp_path):
    fastvec.CBOW(dim=8, epochs=2).fit(lines).save(tmp_path / "model")
    facts = json.loads(cli("info", tmp_path / "model", "--json").out)
    assert (facts["model"], facts["words"], facts["dim"], facts["epochs_done"]) == ("cbow", 72, 8, 2)


@pytest.mark.posix("named pipes among files")
def test_saving_never_replaces_a_pipe(cli, text_file, tmp_path):
    os.mkfifo(pipe := tmp_path / "v.txt")
    result = cli("train", text_file, "-o", pipe)
    assert result.code == 1 and "a pipe" in result.err
    assert pipe.is_fifo()


def test_a_table_trains_as_its_column(cli, lines, tmp_path):
    (table := tmp_path / "a.csv").write_text("id,body\n" + "".join(f"7,{line}\n" for line in lines))
    flags = ["-o", tmp_path / "v.safetensors", "--dim", 4, "--epochs", 1, "--threads", 1]
    assert "--text-column None reads" in cli("train", table, *flags).err
    assert cli("train", table, *flags, "--text-column", "body").code == 0
    assert np.array_equal(fastvec.load(flags[1]).matrix, fastvec.train(lines, dim=4, epochs=1, threads=1).matrix)
    assert cli("embed", flags[1], table, "-o", tmp_path / "e.npy", "--text-column", "body").code == 0
    assert np.array_equal(np.load(tmp_path / "e.npy"), fastvec.load(flags[1]).embed(lines))
    assert cli("train", table, *flags, "--text-column", "None", "--tokenizer", "whitespace").code == 0
    assert any(word.startswith("7,") for word in fastvec.load(flags[1]).words)


def test_help_gives_each_option_with_the_defaults_of_each_model(cli):
    text = " ".join(cli("train", "--help").out.split())
    assert "Words that occur less often get no vector. [default: 5]" in text
    assert "[default: 5; glove: 10]" in text and "[glove only; default: distance]" in text
    assert "--callbacks" not in text


@pytest.mark.parametrize(
    ("advice", "flag"),
    [
        ('tokenizer="auto"', "--tokenizer auto"),
        ("text_column='the body'", "--text-column 'the body'"),
        ("subwords=(3, 6)", "--subwords 3,6"),
        ("shrink_window=False", "--no-shrink-window"),
    ],
)
def test_advice_names_a_flag_that_can_be_pasted(cli, monkeypatch, advice, flag):
    def refuse(*_, **__):
        raise fastvec.OptionError(f"use {advice} instead")

    monkeypatch.setattr("fastvec.cli._train.output_format", refuse)
    assert cli("train", "a.txt", "-o", "v.txt").err == f"fastvec: error: use {flag} instead\n"


def test_info_describes_counts_checkpoints_and_classifiers(cli, lines, tmp_path):
    def facts(name, *keys):
        found = json.loads(cli("info", tmp_path / name, "--json").out)
        assert cli("info", tmp_path / name).code == 0
        return [found[key] for key in keys]

    (counts := fastvec.cooccurrence(lines, window=3)).save(tmp_path / "counts")
    assert facts("counts", "format", "words", "records", "window") == ["cooccurrence", 72, len(counts), 3]
    fastvec.CBOW(dim=4, epochs=2, checkpoint=tmp_path / "run").fit(lines)
    assert facts("run", "format", "model", "dim", "epochs_done") == ["checkpoint", "cbow", 4, 2]
    classifier = fastvec.Classifier(dim=4).fit(["a b", "c"] * 9, ["x", "y"] * 9)
    for name, format in [("c.safetensors", "classifier"), ("c.bin", "fasttext")]:
        classifier.save(tmp_path / name)
        assert facts(name, "format", "model", "first_labels", "dim") == [format, "classifier", ["x", "y"], 4]
