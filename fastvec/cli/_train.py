"""`fastvec train` and `fastvec demo`."""

import itertools
import sysconfig
import time
from pathlib import Path
from typing import Annotated, Any

import typer

import fastvec
from fastvec._io import format_table, local_path, printable
from fastvec._kernels import isa
from fastvec._parallel import LOCAL, MpiCommunicator
from fastvec.cli._arguments import as_corpus, load_vectors, with_wildcards
from fastvec.cli._flags import with_options
from fastvec.cli._output import JsonFlag, SaveHistory, epoch_records, show
from fastvec.cli._paths import Files, check_outputs, check_outside, check_words, output_format
from fastvec.errors import FastvecError, FileError, FormatError, OptionError
from fastvec.formats import FOLDERS
from fastvec.models import CBOW, Doc2Vec, GloVe, SkipGram, create_model, load_model


@with_options({model._name: model._options_type for model in (SkipGram, CBOW, GloVe, Doc2Vec)})
def train(
    corpus: Annotated[
        list[str],
        typer.Argument(help="Text files, tables or folders, or - for standard input.", callback=with_wildcards),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="Where the vectors go; the suffix tells the format.")],
    model: Annotated[str | None, typer.Option(help="skipgram (default), cbow, glove or doc2vec.")] = None,
    format: Annotated[str | None, typer.Option(help="The format of the vectors, if the suffix does not tell.")] = None,
    initial: Annotated[str | None, typer.Option(help="Vectors to start from.")] = None,
    initial_format: Annotated[str | None, typer.Option(help="The format of --initial, if it does not tell.")] = None,
    initial_encoding: Annotated[str, typer.Option(help="The encoding of --initial.")] = "utf-8",
    initial_member: Annotated[str | None, typer.Option(help="The file to read, if --initial is an archive.")] = None,
    save_model: Annotated[Path | None, typer.Option(help="Also save the whole model, for --update or embed.")] = None,
    update: Annotated[str | None, typer.Option(help="Go on training this saved model.")] = None,
    save_table: SaveHistory = None,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Train word vectors on text, or with doc2vec a vector for each line or row."""
    if "tag_column" in options and model != "doc2vec" and not update:  # Or else the advice would be --text-column.
        raise OptionError("tag_column= names documents, so it needs --model doc2vec")
    started = time.perf_counter()
    comm = MpiCommunicator() if options.get("distributed") else LOCAL
    checkpoint = options.get("checkpoint")
    with comm.failing_together():
        if update and model:
            raise OptionError("--update goes on with the saved model, so --model cannot be given")
        format = output_format(output, format)
        if format in FOLDERS:
            raise OptionError(f"train writes one file; use `fastvec convert` afterwards for the {format} format")
        existing = [path for path in (output, save_model) if path and local_path(path).exists()]
        check_outside(corpus, [checkpoint, *existing])
        if comm.rank == 0:
            reads: Files = {"text": corpus, "vectors": [initial], "model": [update]}
            writes: Files = {"vectors": output, "model": save_model, "checkpoint": checkpoint, "results": save_table}
            check_outputs(reads, writes)
        if initial:
            options["initial"] = load_vectors(initial, "initial", initial_format, initial_encoding, initial_member)
        trained = load_model(update) if update else create_model(model or "skipgram", **options)
        unit = "documents" if isinstance(trained, Doc2Vec) else "words"
        if comm.rank == 0 and (initial or update) and unit == "words":
            known = trained._require_parameters().table if update else options["initial"]
            check_words(known.words, format)
        sources = as_corpus(corpus)
        trained = trained.update(sources, **options) if update else trained.fit(sources)
        if comm.rank > 0:
            return
        vectors = trained.documents if isinstance(trained, Doc2Vec) else trained.vectors
        _save_each(trained, vectors, output, format, save_model, save_table)
    seconds = time.perf_counter() - started
    history = epoch_records(trained.history)
    show(
        as_json,
        {"output": str(output), unit: len(vectors), "dim": vectors.dim, "seconds": seconds, "history": history},
        f"{printable(str(output))}: {len(vectors):,} {unit}, {vectors.dim} dimensions, "
        f"final loss {trained.history[-1].loss:.4f}, {seconds:.1f} s",
        output,
        save_model,
        save_table,
    )


def _save_each(
    model: Any, vectors: "fastvec.Vectors", output: Path, format: str, model_path: Path | None, table_path: str | None
) -> None:
    """One failure does not cancel the other saves. The vectors are smaller than the model, so they go first."""
    saves = [(output, lambda: _save_vectors(vectors, output, format))]
    if model_path:
        saves.append((model_path, lambda: model.save(model_path)))
    if table_path:
        saves.append((Path(table_path), lambda: model.history.save(table_path)))
    failures, saved = [], []
    for path, save in saves:
        try:
            save()
            saved.append(f"{path} was saved")
        except (FastvecError, OSError, MemoryError) as error:
            failures.append(str(error) or "out of memory")
    if failures:
        raise FileError("; ".join(failures + saved))


def _save_vectors(vectors: "fastvec.Vectors", output: Path, format: str) -> None:
    """A word of the corpus that the format cannot hold shows only now, and must not cost the run."""
    try:
        vectors.save(output, format=format)
    except FormatError as refusal:
        names = (f"{output}{number or ''}.safetensors" for number in itertools.count())
        spare = next(name for name in names if not local_path(name).exists())
        vectors.save(spare)
        raise FormatError(f"{refusal}. The vectors were saved as {spare} instead") from refusal


def demo(as_json: JsonFlag = False) -> None:
    """Train on the text of Python's standard library, and show some neighbours."""
    library = Path(sysconfig.get_path("stdlib"))
    skipped = {"site-packages", "dist-packages", "test", "tests", "idle_test", "encodings"}
    folders = [path for path in sorted(library.iterdir()) if path.name not in skipped]
    found = [*library.glob("*.py"), *(path for folder in folders for path in folder.rglob("*.py"))]
    files = sorted(path for path in found if skipped.isdisjoint(path.relative_to(library).parts))
    started = time.perf_counter()
    model = SkipGram(tokenizer="words", errors="replace", epochs=10).fit(files)
    seconds, vectors = time.perf_counter() - started, model.vectors
    speed = sum(epoch.words for epoch in model.history) / sum(epoch.seconds for epoch in model.history)
    words = [word for word in ("file", "socket", "thread", "integer", "month", "error") if word in vectors]
    neighbours = {word: [other for other, _ in vectors.most_similar(word, topn=5)] for word in words}
    show(
        as_json,
        {"words": model.history[0].words, "seconds": seconds, "words_per_second": speed, "neighbours": neighbours},
        f"Trained skip-gram on {model.history[0].words:,} words of Python's standard library, 10 epochs in "
        f"{seconds:.1f} s: {speed:,.0f} words/s on {isa.current()}.\n\n"
        + format_table([("word", "nearest"), *((word, ", ".join(near)) for word, near in neighbours.items())], left=2),
    )
