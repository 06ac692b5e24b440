"""`fastvec classify fit`, `test` and `predict`."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

import fastvec
from fastvec._io import open_file, printable
from fastvec.cli._arguments import Encoding, Member, as_corpus, inside, load_vectors, numbers, option
from fastvec.cli._lines import line_batches
from fastvec.cli._output import JsonFlag, SaveHistory, SaveTable, epoch_records, show
from fastvec.cli._paths import check_outputs, check_outside

Model = Annotated[str, typer.Argument(help="A classifier's file, ours or fastText's; or lid.176.ftz or lid.176.bin.")]
Best = Annotated[int, typer.Option("-k", help="The most labels for a text; -1 for all.")]
Threshold = Annotated[float, typer.Option(help="The least probability of a label that is given.")]
Threads = Annotated[int | None, option("[the CPUs this process may use]")]
Errors = Annotated[str, typer.Option(help="For undecodable bytes: strict, replace or ignore.")]

_ANSWERS_AT_ONCE = 1 << 15


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Train, test and use a text classifier.", rich_markup_mode=None)
    for command in (fit, test, predict):
        group.command()(command)
    app.add_typer(group, name="classify")


def fit(
    context: typer.Context,
    train: Annotated[list[str], typer.Argument(help="Files or folders of __label__ lines, or - for standard input.")],
    output: Annotated[Path, option("Where the model goes; .bin is fastText's format.", "--output", "-o")],
    dim: Annotated[int | None, option("Dimensions. [100]")] = None,
    epochs: Annotated[int | None, option("Passes over the text. [5]")] = None,
    learning_rate: Annotated[float | None, option("[0.1]")] = None,
    word_ngrams: Annotated[int | None, option("The longest run of words that is a feature. [1]")] = None,
    subwords: Annotated[str | None, option("Character n-grams of lengths MIN,MAX, such as 2,4.")] = None,
    buckets: Annotated[int | None, option("Hash buckets for n-grams. [2000000]")] = None,
    loss: Annotated[str | None, option("softmax (default), hierarchical, multilabel or negative.")] = None,
    negative: Annotated[int | None, option("With --loss negative, wrong labels drawn for an example. [5]")] = None,
    min_count: Annotated[int | None, option("Rarer words get no vector. [1]")] = None,
    max_vocab: Annotated[int | None, option("Only so many of the most frequent words get one.")] = None,
    min_label_count: Annotated[int | None, option("Rarer labels are dropped. [1]")] = None,
    label_prefix: Annotated[str | None, option("[__label__]")] = None,
    tokenizer: Annotated[str | None, option("whitespace (default), or words: lower case, no punctuation.")] = None,
    encoding: Encoding = "utf-8",
    errors: Errors = "strict",
    initial: Annotated[str | None, option("Vectors to start from.")] = None,
    initial_format: Annotated[str | None, option("Their format, if the content does not tell.")] = None,
    initial_encoding: Annotated[str, option("Their encoding. [utf-8]")] = "utf-8",
    initial_member: Annotated[str | None, option("Their file, inside an archive.")] = None,
    freeze: Annotated[bool | None, option("Keep those vectors as they are.", "--freeze")] = None,
    seed: Annotated[int | None, option("[0]")] = None,
    threads: Threads = None,
    memory: Annotated[str | None, option("The limit for counting words. [2GB]")] = None,
    temp_dir: Annotated[Path | None, option("Where the text's ids go. [the system's]")] = None,
    progress: Annotated[bool | None, option("Show progress. [at a terminal]")] = None,
    checkpoint: Annotated[Path | None, option("Save the run here, and resume from it.")] = None,
    checkpoint_every: Annotated[float | None, option("Seconds between checkpoints. [600]")] = None,
    save_table: SaveHistory = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a classifier on labelled lines."""
    from fastvec.models import check_classifier_suffix

    started, known = time.perf_counter(), fastvec.Classifier().options
    options = {name: value for name, value in context.params.items() if value is not None and name in known}
    check_classifier_suffix(output, is_quantised=False)
    check_outside(train, [checkpoint])
    check_outputs(
        {"text": train, "vectors": [initial]}, {"model": output, "checkpoint": checkpoint, "results": save_table}
    )
    if subwords:
        options["subwords"] = numbers("subwords", subwords)
    if initial:
        options["initial"] = load_vectors(initial, "initial", initial_format, initial_encoding, initial_member)
    model = fastvec.Classifier(**options).fit(as_corpus(train))
    model.save(output)
    if save_table:
        model.history.save(save_table)
    seconds, labels, history = time.perf_counter() - started, model.classes_.tolist(), model.history
    show(
        as_json,
        {"output": str(output), "labels": labels, "seconds": seconds, "history": epoch_records(history)},
        f"{printable(str(output))}: {len(labels):,} labels, final loss {history[-1].loss:.4f}, {seconds:.1f} s",
        output,
        save_table,
    )


def test(
    model: Model,
    test: Annotated[str, typer.Argument(help="A file or folder of __label__ lines, or - for standard input.")],
    k: Best = 1,
    threshold: Threshold = 0.0,
    threads: Threads = None,
    encoding: Encoding = "utf-8",
    errors: Errors = "strict",
    member: Member = None,
    save_table: SaveTable = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the precision and recall, for each label and in all."""
    check_outputs({"model": model, "texts": test}, {"results": save_table})
    found = _load(model).evaluate(inside(test, member), k, threshold, encoding=encoding, errors=errors, threads=threads)

    def figures(scores: Any) -> dict[str, Any]:
        return {name: getattr(scores, name) for name in ("count", "precision", "recall")}

    labels = {str(name): figures(own) for name, own in found.labels.items()}
    show(as_json, figures(found) | {"labels": labels}, found, save_table)
    if save_table:
        found.save(save_table)


def predict(
    model: Model,
    texts: Annotated[str, typer.Argument(metavar="[TEXTS]", help="A text a line; standard input by default.")] = "-",
    k: Best = 1,
    threshold: Threshold = 0.0,
    threads: Threads = None,
    encoding: Encoding = "utf-8",
    errors: Errors = "strict",
    member: Member = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each text.")] = False,
) -> None:
    """For each line, print its likeliest labels and their probabilities, with tabs between them."""
    from fastvec.corpus import CorpusOptions

    check_outputs({"model": model, "texts": texts}, {})
    classifier = _load(model)
    CorpusOptions(encoding=encoding, errors=errors, threads=threads)  # Checks them before any text arrives.
    most = max(1, _ANSWERS_AT_ONCE // classifier._asked(k, threshold)[0])
    shown = {label: json.dumps(label) if as_json else printable(str(label)) for label in classifier.classes_.tolist()}
    with open_file(texts, member) as source:
        for lines in line_batches(source, most, encoding, errors):
            answers = classifier.top(lines, k, threshold, threads=threads)
            sys.stdout.write("".join([(_json_line if as_json else _text_line)(answer, shown) for answer in answers]))
            sys.stdout.flush()


def _text_line(answer: list[tuple[Any, float]], shown: dict[Any, str]) -> str:
    return "\t".join([f"{shown[label]}\t{probability:.6g}" for label, probability in answer]) + "\n"


def _json_line(answer: list[tuple[Any, float]], shown: dict[Any, str]) -> str:
    return "[" + ", ".join([f'{{"label": {shown[label]}, "probability": {p:.6g}}}' for label, p in answer]) + "]\n"


def _load(model: str) -> "fastvec.Classifier":
    is_name = model in fastvec.datasets._CLASSIFIERS and not os.path.exists(model)
    return fastvec.Classifier.pretrained(model) if is_name else fastvec.Classifier.load(model)
