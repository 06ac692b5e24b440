"""The CoNLL format: a token and its tag on each line, and a blank line after each sentence."""

import re
import warnings
from itertools import pairwise

from fastvec._checks import check_int
from fastvec._io import StrPath, open_file, read_text
from fastvec.errors import FastvecWarning, FormatError
from fastvec.tasks._spans import TAG, TAG_RULE

Tagged = tuple[list[list[str]], list[list[str]]]
Sentence = list[tuple[int, str]]  # Its lines, with their numbers.

_ID = re.compile(r"\d{1,9}([-.]\d{1,9})?", re.ASCII)  # CoNLL-U has 3-4 for a contraction, and 3.1 for an unsaid word.
_METADATA = re.compile(r"#+ ?[\w.:-]+ ?=( |[^\s]+$|$)|# ?(newdoc|newpar|begin document|end document)\b")
_DOCUMENT = re.compile(r"[ \t]*-DOCSTART-(\s|$)|# ?(newdoc|begin document)\b(?!\t)")
_FIELD = re.compile(r"[^ \t]+")
_ATTRIBUTE = re.compile(r"(?i)(?:^|\|)(?:ner?|name|entity)=([^|]+)")
_TITLES = re.compile(r"(?i).*\b(word|token|form|text)s?[ \t].*(tag|label|ner|entity)s?\s*")


def read_conll(
    path: StrPath, *, tag_column: int = -1, token_column: int | None = None, encoding: str = "utf-8"
) -> Tagged:
    """The sentences of a file and their tags, as written. The token is in column 0, or in 1 after row numbers."""
    documents = read_conll_documents(path, tag_column=tag_column, token_column=token_column, encoding=encoding)
    return [row for rows, _ in documents for row in rows], [row for _, rows in documents for row in rows]


def read_conll_documents(
    path: StrPath, *, tag_column: int = -1, token_column: int | None = None, encoding: str = "utf-8"
) -> list[Tagged]:
    """As `read_conll`, with a pair for each document; `-DOCSTART-` and `# newdoc` lines separate them."""
    tag_column = check_int("tag_column", tag_column, -100, 100)
    token_column = None if token_column is None else check_int("token_column", token_column, -100, 100)
    with open_file(path) as file:
        name, documents = file.name, _group(read_text(file, encoding).split("\n"))
    sentences = [sentence for document in documents for sentence in document]
    if not sentences:
        raise FormatError(f"{name} holds no tokens")
    rows = _columns(name, [line for sentence in sentences for line in sentence])
    first, width = sentences[0][0][0], len(rows[sentences[0][0][0]])
    for option, column in (("tag_column", tag_column), ("token_column", token_column or 0)):
        if not -width <= column < width:
            raise FormatError(f"{name}, line {first}: {option} is {column}, but the columns are 0 to {width - 1}")
    ids = [row[0] for row in rows.values()]
    if token_column is None:
        token_column = int(width > 2 and tag_column % width != 1 and _counts_up(name, ids))
    numbered = token_column % width and all(map(_ID.fullmatch, ids))
    rows = {number: row for number, row in rows.items() if not numbered or row[0].isdigit()}
    tags = _tags(name, rows, tag_column)
    kept = [[[number for number, _ in sentence if number in rows] for sentence in document] for document in documents]
    kept = [list(filter(None, document)) for document in kept]
    return [
        (
            [[rows[n][token_column] for n in lines] for lines in document],
            [[tags[n] for n in lines] for lines in document],
        )
        for document in kept
    ]


def _group(lines: list[str]) -> list[list[Sentence]]:
    """The sentences of each document, without comments and column names."""
    documents: list[list[Sentence]] = [[]]
    in_sentence = False
    for number, line in enumerate(lines, 1):
        line = line.lstrip("\ufeff")  # Joined files keep their byte order marks.
        if _DOCUMENT.match(line):
            documents.append([])
            in_sentence = False
        elif not line.strip():
            in_sentence = False
        elif not _is_comment(line, in_sentence) and not (
            number == 1 and _TITLES.fullmatch(line) and not _has_tag(line)
        ):
            if not in_sentence:
                documents[-1].append([])
            documents[-1][-1].append((number, line))
            in_sentence = True
    return [document for document in documents if document]


def _has_tag(line: str) -> bool:
    return any(map(TAG.fullmatch, line.split()[1:]))


def _is_comment(line: str, in_sentence: bool) -> bool:
    """A token may start with # too, but then its line has a tag."""
    if not line.startswith("#"):
        return False
    if _METADATA.match(line):
        return True
    return not in_sentence and bool(re.match(r"#+(\s|$)", line)) and not _has_tag(line)


def _columns(name: str, lines: Sentence) -> dict[int, list[str]]:
    rows, width = {}, 0
    for number, line in lines:
        columns = _FIELD.findall(line)
        if "\t" in line.rstrip():  # Only then may a token hold a space, or be blank.
            cells = line.rstrip(" \t").split("\t")
            columns = [cell.strip(" ") for cell in cells if cell.strip(" ")]
            if len(columns) < (width or 2) or (not width and " " in cells[:2]):
                columns = [cell.strip(" ") or cell for cell in cells]
        width = width or len(columns)
        if len(columns) < 2:
            raise FormatError(
                f"{name}, line {number}: expected a token and a tag with spaces or tabs between, found {line[:60]!r}"
            )
        if len(columns) != width:
            raise FormatError(
                f"{name}, line {number}: expected {width} columns as on the lines before, found {len(columns)}"
            )
        rows[number] = columns
    return rows


def _counts_up(name: str, cells: list[str]) -> bool:
    """Whether the first column counts the tokens, in each sentence or through the file."""
    if 2 * (count := sum(bool(_ID.fullmatch(cell)) for cell in cells)) <= len(cells):
        return False
    if count == len(cells):
        numbers = [int(cell) for cell in cells if cell.isdigit()]
        steps = sum(after in (before + 1, 0, 1) for before, after in pairwise([0, *numbers]))
        if 2 * steps > len(numbers):
            return True
    warnings.warn(
        f"{name}: column 0 is mostly numbers, which are read as the tokens; name their column by token_column=",
        FastvecWarning,
        stacklevel=4,
    )
    return False


def _tags(name: str, rows: dict[int, list[str]], column: int) -> dict[int, str]:
    tags = {number: row[column].strip() for number, row in rows.items()}
    if any(map(_ATTRIBUTE.search, set(tags.values()))):  # CoNLL-U's last column, as in SpaceAfter=No|NER=B-PER.
        tags = {number: found[1] if (found := _ATTRIBUTE.search(cell)) else "O" for number, cell in tags.items()}
    wrong = {tag for tag in set(tags.values()) if not TAG.fullmatch(tag)}
    for number, tag in tags.items():
        if tag in wrong:
            others = (i for i in range(len(rows[number])) if all(TAG.fullmatch(row[i]) for row in rows.values()))
            cure = next((f" (tag_column={i} picks a column of such tags)" for i in others), "")
            raise FormatError(f"{name}, line {number}: {tag[:60]!r} is not a tag; {TAG_RULE}{cure}")
    return tags
