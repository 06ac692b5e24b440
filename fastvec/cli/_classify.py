"""`fastvec classify fit`, `test` and `predict`."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

import fastvec
from fastvec._checks import parse_bytes
from fastvec._io import printable
from fastvec._text import read_texts
from fastvec.cli._arguments import Encoding, Member, as_corpus, column_or_none, inside, load_vectors, with_wildcards
from fastvec.cli._flags import with_options
from fastvec.cli._output import JsonFlag, SaveHistory, SaveTable, epoch_records, show
from fastvec.cli._paths import check_outputs, check_outside
from fastvec.models import ClassifierOptions, check_classifier_suffix

Model = Annotated[str, typer.Argument(help="A classifier's file, ours or fastText's; or lid.176.ftz or lid.176.bin.")]
Best = Annotated[int, typer.Option("-k", help="The most labels for a text; -1 for all.")]
Threshold = Annotated[float, typer.Option(help="The least probability of a label that is given.")]
Threads = Annotated[int | None, typer.Option(help="By default, the CPUs that this process may use.")]
Errors = Annotated[str, typer.Option(help="For undecodable bytes: strict, replace or ignore.")]
ModelsTextColumn = Annotated[
    str | None, typer.Option(help="A table's column of texts; by default, the model's. none reads it as plain lines.")
]

_ANSWERS_AT_ONCE = 1 << 15


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Train, test and use a text classifier.", rich_markup_mode=None)
    for command in (fit, test, predict):
        group.command()(command)
    app.add_typer(group, name="classify")


@with_options(ClassifierOptions)
def fit(
    train: Annotated[
        list[str],
        typer.Argument(
            help="Tables, or files or folders of __label__ lines; - is standard input.", callback=with_wildcards
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Where the model goes; .bin and .ftz are fastText's formats.")
    ],
    size: Annotated[
        str | None, typer.Option(help="Quantise the model, so that a .ftz takes at most this: 1MB.")
    ] = None,
    initial: Annotated[str | None, typer.Option(help="Vectors to start from.")] = None,
    initial_format: Annotated[str | None, typer.Option(help="Their format, if the content does not tell.")] = None,
    initial_encoding: Annotated[str, typer.Option(help="Their encoding.")] = "utf-8",
    initial_member: Annotated[str | None, typer.Option(help="Their file, inside an archive.")] = None,
    save_table: SaveHistory = None,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Train a classifier on labelled texts."""
    started, checkpoint = time.perf_counter(), options.get("checkpoint")
    check_classifier_suffix(output, is_quantized=size is not None)
    size_bytes = None if size is None else parse_bytes("size", size)
    check_outside(train, [checkpoint])
    check_outputs(
        {"text": train, "vectors": [initial]}, {"model": output, "checkpoint": checkpoint, "results": save_table}
    )
    if initial:
        options["initial"] = load_vectors(initial, "initial", initial_format, initial_encoding, initial_member)
    model = fastvec.Classifier(**options).fit(as_corpus(train))
    if size_bytes is not None:
        can_reread = all(os.path.isfile(path) or os.path.isdir(path) for path in train)
        model = model.quantize(size_bytes, as_corpus(train) if can_reread else None)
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
    test: Annotated[str, typer.Argument(help="A table, or a file or folder of __label__ lines; - is standard input.")],
    k: Best = 1,
    threshold: Threshold = 0.0,
    threads: Threads = None,
    encoding: Encoding = "utf-8",
    errors: Errors = "strict",
    member: Member = None,
    text_column: ModelsTextColumn = None,
    label_column: Annotated[
        str | None, typer.Option(help="A table's column of labels; by default, the model's.")
    ] = None,
    save_table: SaveTable = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the precision and recall, for each label and in all."""
    check_outputs({"model": model, "texts": test}, {"results": save_table})
    classifier = _load(model)
    found = classifier.evaluate(
        inside(test, member),
        k,
        threshold,
        text_column=_text_column(text_column, classifier),
        label_column=label_column,
        encoding=encoding,
        errors=errors,
        threads=threads,
    )

    def figures(scores: Any) -> dict[str, Any]:
        return {name: getattr(scores, name) for name in ("count", "precision", "recall")}

    labels = {str(name): figures(own) for name, own in found.labels.items()}
    show(as_json, figures(found) | {"labels": labels}, found, save_table)
    if save_table:
        found.save(save_table)


def predict(
    model: Model,
    texts: Annotated[
        str, typer.Argument(metavar="[TEXTS]", help="A text a line, or a table; standard input by default.")
    ] = "-",
    k: Best = 1,
    threshold: Threshold = 0.0,
    threads: Threads = None,
    encoding: Encoding = "utf-8",
    errors: Errors = "strict",
    member: Member = None,
    text_column: ModelsTextColumn = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each text.")] = False,
) -> None:
    """For each line or row, print its likeliest labels and their probabilities, with tabs between them."""
    check_outputs({"model": model, "texts": texts}, {})
    classifier = _load(model)
    ClassifierOptions(encoding=encoding, errors=errors, threads=threads)  # Checks them before any text arrives.
    text_column = _text_column(text_column, classifier)
    most = max(1, _ANSWERS_AT_ONCE // classifier._check_top(k, threshold)[0])
    shown = {label: json.dumps(label) if as_json else printable(str(label)) for label in classifier.classes_.tolist()}
    as_line = _json_line if as_json else _text_line
    for batch in read_texts(texts, most, member=member, text_column=text_column, encoding=encoding, errors=errors):
        answers = classifier.top(batch, k, threshold, threads=threads)
        sys.stdout.write("".join([as_line(answer, shown) for answer in answers]))
        sys.stdout.flush()


def _text_column(given: str | None, classifier: "fastvec.Classifier") -> str | None:
    name: str | None = classifier.get_params()["text_column"]
    return name if given is None else column_or_none(given)


def _text_line(answer: list[tuple[Any, float]], shown: dict[Any, str]) -> str:
    return "\t".join([f"{shown[label]}\t{probability:.6g}" for label, probability in answer]) + "\n"


def _json_line(answer: list[tuple[Any, float]], shown: dict[Any, str]) -> str:
    return "[" + ", ".join([f'{{"label": {shown[label]}, "probability": {p:.6g}}}' for label, p in answer]) + "]\n"


def _load(model: str) -> "fastvec.Classifier":
    is_name = model in fastvec.datasets.CLASSIFIERS and not os.path.exists(model)
    return fastvec.Classifier.pretrained(model) if is_name else fastvec.Classifier.load(model)
