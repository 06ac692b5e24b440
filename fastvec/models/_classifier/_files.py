"""A classifier's stored state, and its files: in fastvec's own format, or in fastText's."""

import dataclasses
from typing import Any, NamedTuple

from fastvec._checks import check_choice, warn
from fastvec._io import Arrays, Store, StrPath, read_store, save_store, suffix_of
from fastvec._migrations import migrate_classifier_file
from fastvec._table import is_array
from fastvec.errors import FormatError, OptionError
from fastvec.formats import fasttext_model
from fastvec.models._base import Epoch
from fastvec.models._classifier._options import PREFIX
from fastvec.models._classifier._parameters import ClassifierParameters


class Saved(NamedTuple):
    """`options` are those that decide the result. A tokenizer that was a function is None."""

    parameters: ClassifierParameters
    options: dict[str, Any]
    history: list[Epoch]


def to_store(parameters: ClassifierParameters, history: list[Epoch]) -> Store:
    metadata, arrays = parameters.model.to_store()
    if parameters.uses is not None:
        arrays["uses"] = parameters.uses
    metadata |= {"labels": parameters.labels, "is_matrix": parameters.is_matrix}
    return metadata | {"history": list(map(dataclasses.asdict, history))}, arrays


def from_store(metadata: dict[str, Any], arrays: Arrays, prefix: str) -> tuple[ClassifierParameters, list[Epoch]]:
    model, labels = fasttext_model.FastTextFile.from_store(metadata, arrays), metadata["labels"]
    if len(set(labels)) != len(model.labels) or set(map(type, labels)) not in ({str}, {int}, {float}, {bool}):
        raise ValueError("its labels do not fit its weights")
    uses = arrays.get("uses")
    if uses is not None and not is_array(uses, "u1", model.table.storage.shape[0]):
        raise ValueError("its counts do not fit its weights")
    history = [Epoch(**epoch) for epoch in metadata["history"]]
    return ClassifierParameters.of(model, prefix, labels, bool(metadata["is_matrix"]), uses), history


def check_suffix(path: StrPath, is_quantized: bool) -> None:
    if suffix_of(path) == ".ftz" and not is_quantized:
        raise OptionError(
            f"{path} names a quantised model; quantize this one first, with size=, or end the name in .bin"
        )


def save(saved: Saved, path: StrPath, format: str | None) -> None:
    model = saved.parameters.model
    check_suffix(path, model.is_quantized)
    if format is None:
        format = "fasttext" if suffix_of(path) in (".bin", ".ftz") else "native"
    if check_choice("format", format, ("native", "fasttext")) == "native":
        metadata, arrays = to_store(saved.parameters, saved.history)
        metadata["options"] = saved.options
        return save_store(path, fasttext_model.KIND, fasttext_model.STORE_VERSION, metadata, arrays)
    if len(set(model.label_names)) < len(model.labels):
        raise FormatError("two labels differ only in spaces and underscores, as .bin cannot; save as .safetensors")
    if saved.options["tokenizer"] != "whitespace":
        message = "fastText's format has no place for the tokenizer, so its users must split their texts the same way"
        warn(message)
    fasttext_model.write(model, path)


def load(path: StrPath, mmap: bool = True) -> tuple[str, Saved]:
    """The file's name for messages, and what it holds, which need not be supervised."""
    name, found = fasttext_model.read(path, mmap)
    if isinstance(found, fasttext_model.FastTextFile):
        return name, _from_fasttext(found)
    with read_store(found, name, fasttext_model.KIND, fasttext_model.STORE_VERSION) as (metadata, arrays):
        if metadata["version"] < fasttext_model.STORE_VERSION:
            metadata = migrate_classifier_file(metadata)
        options = dict(metadata["options"])
        parameters, history = from_store(metadata, arrays, str(options["label_prefix"]))
        return name, Saved(parameters, options, history)


def _from_fasttext(model: "fasttext_model.FastTextFile") -> Saved:
    """The file does not record the prefix. Labels without the usual one stay as they are."""
    settings = model.settings
    names = "dim", "epochs", "min_count", "negative", "word_ngrams", "buckets", "loss"
    options: dict[str, Any] = {name: getattr(settings, name) for name in names}
    if settings.whole_texts and settings.rate_steps == 0:  # The solver chose these, and would choose anew.
        options = {name: value for name, value in options.items() if name not in ("dim", "epochs", "buckets")}
    if settings.has_subwords:
        options["subwords"] = [model.ngrams.min_n, model.ngrams.max_n]
    labels = [name.removeprefix(PREFIX) for name in model.label_names]
    return Saved(ClassifierParameters.of(model, PREFIX, labels), options | {"tokenizer": "whitespace"}, [])
