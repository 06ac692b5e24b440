"""Writing any format, so that a failure leaves what was there."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from fastvec._checks import check_choice
from fastvec._files import StrPath, atomic_write, explain_os_errors
from fastvec.errors import FastvecWarning, FormatError, OptionError
from fastvec.formats._binary import write_binary
from fastvec.formats._contents import Contents
from fastvec.formats._model2vec import model2vec_files
from fastvec.formats._native import write_native
from fastvec.formats._projector import projector_files
from fastvec.formats._rows import first_not_finite
from fastvec.formats._source import compression_of
from fastvec.formats._text import write_text

_WRITERS = {"native": write_native, "word2vec-text": write_text, "glove": write_text, "word2vec-binary": write_binary}
_SUFFIXES = {".safetensors": "native", ".txt": "word2vec-text", ".vec": "word2vec-text", ".bin": "word2vec-binary"}
FOLDERS = {"projector": projector_files, "model2vec": model2vec_files}
WRITABLE = (*_WRITERS, *FOLDERS)


def format_for(path: StrPath, format: str | None = None) -> str:
    """The format that `write` would use."""
    if not isinstance(path, str | os.PathLike):
        raise OptionError(f"expected a path to save to, not {type(path).__name__}")
    name = os.fsdecode(path)
    if "\0" in name:
        raise OptionError(f"a path cannot hold a NUL character, as {name[:60]!r} does")
    if "://" in name:
        raise OptionError("fastvec saves only to local files, not to URLs; save locally, then upload the file")
    if format is not None:
        return check_choice("the format to save in", format, WRITABLE)
    suffix = os.path.splitext(name[: len(name) - len(compression_of(name))])[1].lower()
    if suffix not in _SUFFIXES:
        raise OptionError(
            f"cannot tell a format from the name {name}; end it in {', '.join(_SUFFIXES)}, "
            f"or give the format: {', '.join(WRITABLE)}"
        )
    return _SUFFIXES[suffix]


def write(contents: Contents, path: StrPath, format: str | None = None) -> None:
    format = format_for(path, format)
    target = Path(path).expanduser()
    if format != "native":
        _check_exportable(contents, format)
    if format in FOLDERS:
        _write_folder(target, FOLDERS[format](contents))
        return
    with atomic_write(target) as scratch, open(scratch, "wb") as raw, _compressed(raw, target) as file:
        _WRITERS[format](contents, file, format)


def _check_exportable(contents: Contents, format: str) -> None:
    if not len(contents.words):
        raise FormatError(f"there are no vectors to save, and a {format} file cannot be empty")
    if (bad := first_not_finite(contents.matrix)) is not None:
        raise FormatError(f"the vector of {contents.words[bad]!r} holds NaN or infinity, so it cannot be saved")
    if contents.extras.subwords is not None:
        warnings.warn(
            f"the {format} format has no place for subword n-grams, so they are left out and unseen words will get "
            "no vector; save as .safetensors to keep them",
            FastvecWarning,
            stacklevel=4,
        )


@contextmanager
def _compressed(raw: BinaryIO, target: Path) -> Iterator[Any]:
    compression = compression_of(target.name)
    if not compression:
        yield raw
    elif compression == ".zip":
        import zipfile

        with (
            zipfile.ZipFile(raw, "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open(target.stem.lstrip("."), "w", force_zip64=True) as member,
        ):
            yield member
    elif compression == ".gz":
        import gzip

        # Named, because gzip records the name, which would otherwise be the temporary one.
        with gzip.GzipFile(target.stem, "wb", compresslevel=6, fileobj=raw, mtime=0) as file:
            yield file
    else:
        import bz2
        import lzma

        with bz2.BZ2File(raw, "wb") if compression == ".bz2" else lzma.LZMAFile(raw, "wb") as stream:
            yield stream


def _write_folder(folder: Path, files: dict[str, Callable[[BinaryIO], object]]) -> None:
    """No file is replaced until all are written. Other files in the folder stay."""
    existed = folder.exists()
    with explain_os_errors(f"write the folder {folder}"):
        folder.mkdir(exist_ok=True)
    try:
        with ExitStack() as stack:
            for name, fill in files.items():
                with open(stack.enter_context(atomic_write(folder / name)), "wb") as file:
                    fill(file)
    except BaseException:
        if not existed:
            with suppress(OSError):
                folder.rmdir()
        raise
