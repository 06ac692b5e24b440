"""The CoNLL format: a token and its tag on each line, and a blank line after each sentence."""

import re

from fastvec._checks import check_int
from fastvec._io import StrPath, open_file, read_text
from fastvec.errors import FormatError
from fastvec.tasks._spans import TAG, TAG_RULE

Tagged = tuple[list[list[str]], list[list[str]]]


def read_conll(path: StrPath, *, tag_column: int = -1, encoding: str = "utf-8") -> Tagged:
    """The sentences of a file and their IO, BIO or BIOES tags, as written. The token is in column 0."""
    documents = read_conll_documents(path, tag_column=tag_column, encoding=encoding)
    return [row for rows, _ in documents for row in rows], [row for _, rows in documents for row in rows]


def read_conll_documents(path: StrPath, *, tag_column: int = -1, encoding: str = "utf-8") -> list[Tagged]:
    """As `read_conll`, with a pair for each document; `-DOCSTART-` lines separate them."""
    tag_column = check_int("tag_column", tag_column, -100, 100)
    documents: list[Tagged] = [([], [])]
    in_sentence, width = False, 0
    with open_file(path) as file:
        lines = read_text(file, encoding).split("\n")
    for number, line in enumerate(lines, 1):
        line = line.lstrip("\ufeff")  # Joined files keep their byte order marks.
        columns = re.findall(r"[^ \t]+", line)
        if not line.strip() or columns[0] == "-DOCSTART-":
            in_sentence = False
            if line.strip():
                documents.append(([], []))
            continue
        if "\t" in line.strip():  # Only then may a token hold a space.
            columns = [column.strip(" ") for column in line.split("\t") if column.strip(" ")]
        width = width or len(columns)
        where = f"{path}, line {number}"
        if len(columns) < 2:
            raise FormatError(f"{where}: expected a token and a tag with spaces or tabs between, found {line[:60]!r}")
        if len(columns) != width:
            raise FormatError(f"{where}: expected {width} columns as on the lines before, found {len(columns)}")
        if not -width <= tag_column < width:
            raise FormatError(f"{where}: tag_column is {tag_column}, but the columns are 0 to {width - 1}")
        tag = columns[tag_column].strip()
        if not TAG.fullmatch(tag):
            raise FormatError(f"{where}: {tag[:60]!r} is not a tag; {TAG_RULE} (tag_column picks another column)")
        sentences, tags = documents[-1]
        if not in_sentence:
            sentences.append([])
            tags.append([])
            in_sentence = True
        sentences[-1].append(columns[0])
        tags[-1].append(tag)
    if not width:
        raise FormatError(f"{path} holds no tokens")
    return [document for document in documents if document[0]]
