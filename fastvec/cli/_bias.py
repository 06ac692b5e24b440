"""The commands `audit`, `debias` and `plot`."""

from pathlib import Path
from typing import Annotated

import typer

import fastvec
from fastvec._checks import check_choice
from fastvec._io import check_writable, write_file
from fastvec.cli._arguments import Limit, Seed, VectorsFile, given
from fastvec.cli._output import JsonFlag, show
from fastvec.errors import OptionError
from fastvec.formats import format_for

_Concept = Annotated[str, typer.Option(help="gender, race, religion, age, gender-published, or a TOML file.")]


def audit(
    vectors: VectorsFile,
    concept: _Concept = "gender",
    after: Annotated[str | None, typer.Option(metavar="VECTORS", help="The same vectors, debiased.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Also save as .html, .json or .txt.")] = None,
    sets: Annotated[list[str] | None, typer.Option("--set", help="A quality set's name or file; repeatable.")] = None,
    limit: Limit = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Measure bias, and what debiasing left of it."""
    from fastvec.auditing import check_destination

    if output is not None:
        check_destination(output)
    lists = fastvec.bias.load_concept(concept)
    debiased = None if after is None else fastvec.load(after, limit=limit)
    report = fastvec.audit(fastvec.load(vectors, limit=limit), lists, debiased, sets=sets or None, seed=seed)
    if output is not None:
        report.save(output)
    show(as_json, report.to_dict(), report)


def debias(
    vectors: VectorsFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to write; .safetensors keeps the record.")],
    method: Annotated[str, typer.Option(help="hard, inlp or leace.")] = "hard",
    concept: _Concept = "gender",
    grow: Annotated[bool, typer.Option("--grow", help="hard: find more definitional words by classifier.")] = False,
    rounds: Annotated[int | None, typer.Option(help="inlp: the most rounds (35).")] = None,
    format: Annotated[str | None, typer.Option(help="The output format, if not by suffix.")] = None,
    limit: Limit = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Remove a concept from vectors."""
    check_choice("--method", method, ("hard", "inlp", "leace"))
    if (grow and method != "hard") or (rounds is not None and method != "inlp"):
        raise OptionError("--grow goes only with --method hard, and --rounds only with --method inlp")
    format_for(output, format)
    check_writable(output)
    lists = fastvec.bias.load_concept(concept)
    before = fastvec.load(vectors, limit=limit)
    if method == "hard":
        result = fastvec.debias.hard(before, lists, grow=grow)
    elif method == "inlp":
        result = fastvec.debias.inlp(before, lists, seed=seed, **given(rounds=rounds))
    else:
        result = fastvec.debias.leace(before, lists)
    result.save(output, format)
    details = result._extras.debiasing[-1].details
    summary = f"{method} removed {details['rank']} of {result.dim} directions; wrote {len(result):,} words to {output}"
    show(as_json, {"method": method, "words": len(result), "output": str(output), **details}, summary)


def plot(
    vectors: VectorsFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .png, .svg or .pdf figure, or an .html map.")],
    words: Annotated[list[str] | None, typer.Argument(metavar="[WORD]...", help="By default the first words.")] = None,
    method: Annotated[str, typer.Option(help="tsne or pca.")] = "tsne",
    limit: Limit = None,
    seed: Seed = 0,
) -> None:
    """Draw a map of words."""
    suffix = check_choice("the output's suffix", output.suffix.lower(), (".png", ".svg", ".pdf", ".html"))
    check_choice("--method", method, ("tsne", "pca"))
    check_writable(output)
    loaded = fastvec.load(vectors, limit=limit)
    if suffix == ".html":
        fastvec.plot.html_map(loaded, output, words or None, method=method, seed=seed)
    else:
        figure = fastvec.plot.tsne(loaded, words or None, method=method, seed=seed)
        with write_file(output) as file:
            figure.savefig(file, format=suffix[1:])


def register(app: typer.Typer) -> None:
    for command in (audit, debias, plot):
        app.command()(command)
