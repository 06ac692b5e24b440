"""A classifier on disk: in fastvec's own format, or in fastText's."""

import dataclasses
import warnings
from typing import Any, NamedTuple

from fastvec._checks import check_choice
from fastvec._io import StrPath, read_store, save_store, suffix_of
from fastvec.errors import FastvecWarning, FormatError, OptionError
from fastvec.formats import fasttext_model
from fastvec.models._base import Epoch
from fastvec.models._classifier._labels import Label
from fastvec.models._classifier._network import Network
from fastvec.models._classifier._options import PREFIX

KIND, VERSION = "classifier", 1


class Saved(NamedTuple):
    """`options` are those that decide the result. A tokenizer that was a function is None."""

    network: Network
    labels: tuple[Label, ...]
    options: dict[str, Any]
    history: list[Epoch]


def format_for(path: StrPath, format: str | None) -> str:
    if format is not None:
        return check_choice("format", format, ("native", "fasttext"))
    return "fasttext" if suffix_of(path) in (".bin", ".ftz") else "native"


def check_suffix(path: StrPath, is_quantised: bool) -> None:
    if suffix_of(path) == ".ftz" and not is_quantised:
        raise OptionError(f"fastvec does not quantise, so it cannot write {path}; end the name in .bin or .safetensors")


def save(saved: Saved, path: StrPath, format: str | None) -> None:
    model = saved.network.model
    check_suffix(path, model.is_quantised)
    if format_for(path, format) == "native":
        metadata, arrays = model.to_store()
        history = list(map(dataclasses.asdict, saved.history))
        metadata |= {"labels": saved.labels, "options": saved.options, "history": history}
        return save_store(path, KIND, VERSION, metadata, arrays)
    if len(set(saved.network.label_names)) < len(saved.labels):
        raise FormatError("two labels differ only in spaces and underscores, as .bin cannot; save as .safetensors")
    if saved.options["tokenizer"] != "whitespace":
        message = "fastText's format has no place for the tokenizer, so its users must split their texts the same way"
        warnings.warn(message, FastvecWarning, stacklevel=3)
    fasttext_model.write(model, path)


def load(path: StrPath) -> tuple[str, Saved]:
    """The file's name for messages, and what it holds, which need not be supervised."""
    name, found = fasttext_model.read(path)
    if isinstance(found, fasttext_model.FastTextModel):
        return name, _from_fasttext(found)
    with read_store(found, name, KIND, VERSION) as (metadata, arrays):
        model = fasttext_model.FastTextModel.from_store(metadata, arrays)
        labels, options = tuple(metadata["labels"]), dict(metadata["options"])
        kinds = set(map(type, labels))
        if len(set(labels)) != model.dictionary.label_count or kinds not in ({str}, {int}, {float}, {bool}):
            raise ValueError("its labels do not fit its weights")
        history = [Epoch(**epoch) for epoch in metadata["history"]]
        return name, Saved(Network(model, str(options["label_prefix"])), labels, options, history)


def _from_fasttext(model: "fasttext_model.FastTextModel") -> Saved:
    """The file does not record the prefix. Labels without the usual one stay as they are."""
    network, settings = Network(model, PREFIX), model.settings
    options: dict[str, Any] = {
        "dim": settings.dim,
        "epochs": settings.epochs,
        "min_count": settings.min_count,
        "negative": settings.negative,
        "word_ngrams": settings.word_ngrams,
        "buckets": settings.buckets,
    }
    if settings.buckets and settings.max_n >= max(settings.min_n, 1):
        options["subwords"] = [max(settings.min_n, 1), settings.max_n]
    labels = tuple(name.removeprefix(PREFIX) for name in network.label_names)
    return Saved(network, labels, options | {"loss": settings.loss, "tokenizer": "whitespace"}, [])
