"""Writing any format, so that a failure leaves what was there."""

from fastvec._checks import check_choice, first_not_finite, warn
from fastvec._io import StrPath, local_path, suffix_of, write_file, write_folder
from fastvec._table import EmbeddingTable
from fastvec.errors import FormatError, OptionError
from fastvec.formats._native import write_native

_SUFFIXES = {".safetensors": "native", ".txt": "word2vec-text", ".vec": "word2vec-text", ".bin": "word2vec-binary"}
FOLDERS = ("projector", "model2vec")
WRITABLE = ("native", "word2vec-text", "glove", "word2vec-binary", *FOLDERS)


def format_for(path: StrPath, format: str | None = None) -> str:
    """The format that `write` would use."""
    local_path(path)
    if format is not None:
        return check_choice("the format to save in", format, WRITABLE)
    suffix = suffix_of(path)
    if suffix not in _SUFFIXES:
        raise OptionError(
            f"cannot tell a format from the name {path}; end it in {', '.join(_SUFFIXES)}, "
            f"or give the format: {', '.join(WRITABLE)}"
        )
    return _SUFFIXES[suffix]


def write(table: EmbeddingTable, path: StrPath, format: str | None = None) -> None:
    from fastvec.formats import _binary, _model2vec, _projector, _text

    format = format_for(path, format)
    table.check()
    if format != "native":
        _check_exportable(table, format)
    if format in FOLDERS:
        files = _projector.projector_files if format == "projector" else _model2vec.model2vec_files
        return write_folder(path, files(table))
    writers = {"native": write_native, "word2vec-binary": _binary.write_binary}
    with write_file(path) as file:
        writers.get(format, _text.write_text)(table, file, format)


def _check_exportable(table: EmbeddingTable, format: str) -> None:
    if not len(table.words):
        raise FormatError(f"there are no vectors to save, and a {format} file cannot be empty")
    if (bad := first_not_finite(table.matrix)) is not None:
        raise FormatError(f"the vector of {table.words[bad]!r} holds NaN or infinity, so it cannot be saved")
    if table.static is not None and format != "model2vec":
        message = f"the {format} format has no place for this model's tokenizer; save as .safetensors to keep it"
        warn(message)
    if table.ngrams is not None:
        warn(
            f"the {format} format has no place for subword n-grams, so they are left out and unseen words will get "
            "no vector; save as .safetensors to keep them"
        )
