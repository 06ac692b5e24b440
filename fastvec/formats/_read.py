"""Reading any format."""

import codecs

from fastvec._checks import check_choice, check_int
from fastvec._files import StrPath
from fastvec.errors import OptionError
from fastvec.formats._contents import Contents
from fastvec.formats._native import is_native, read_native
from fastvec.formats._source import Source, open_source

READABLE = ("native", "word2vec-text", "glove", "word2vec-binary", "fasttext")


def read(
    path: StrPath,
    *,
    format: str | None = None,
    limit: int | None = None,
    encoding: str = "utf-8",
    member: str | None = None,
) -> Contents:
    """The first `limit` rows of a file or URL."""
    if format is not None:
        check_choice("format", format, READABLE)
    limit = None if limit is None else check_int("limit", limit, 1)
    encoding = check_encoding(encoding)
    with open_source(path, member) as source:
        if format == "native" or (format is None and is_native(source)):
            return read_native(source, limit)
        return _read_foreign(source, format, limit, encoding)


def _read_foreign(source: Source, format: str | None, limit: int | None, encoding: str) -> Contents:
    # These readers are imported here, so that opening a native file does not pay for them.
    from fastvec.formats._detect import detect

    if b" 0\n".decode(encoding, "replace") != " 0\n":  # The parser reads bytes, and needs ASCII to be itself.
        source, encoding = source.transcoded(encoding), "utf-8"
    found = detect(source)
    if format == "fasttext" or (format is None and found == "fasttext"):
        from fastvec.formats._fasttext import read_fasttext

        return read_fasttext(source, limit, encoding)
    if format == "word2vec-binary" or (format is None and found == "word2vec-binary"):
        from fastvec.formats._binary import read_binary

        return read_binary(source, limit, encoding)
    from fastvec.formats._text import read_text

    return read_text(source, format, limit, encoding)


def check_encoding(encoding: str) -> str:
    """The canonical name of a text encoding."""
    try:
        b" ".decode(encoding, "replace")
        return codecs.lookup(encoding).name.removesuffix("-sig")
    except (LookupError, TypeError, ValueError) as cause:
        raise OptionError(f"encoding must name a text encoding, such as 'utf-8', not {encoding!r}") from cause


def detect_format(path: StrPath, member: str | None = None) -> str:
    """The `format=` that `read` would use."""
    from fastvec.formats import _text_layout as layout
    from fastvec.formats._detect import detect

    with open_source(path, member) as source:
        if (found := detect(source)) != "text":
            return found
        lines = layout.first_lines(bytes(source.data).removeprefix(layout.BOM), source.at_end)
        return "word2vec-text" if layout.agreeing_header(lines) else "glove"
