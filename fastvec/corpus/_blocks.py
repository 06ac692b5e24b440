"""Text and token lists, cut into blocks of about one size for the native scan."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from fastvec._kernels.text import pack_tokens
from fastvec.errors import CorpusError

BLOCK_BYTES = 1 << 18
MAX_TOKEN_BYTES = 1 << 24
_SLICE_TOKENS = 1 << 12
_WHITESPACE = b" \n\t\r\f\v"


class Block(NamedTuple):
    """UTF-8 that ends in a separator: either text, or tokens as `pack_tokens` writes them."""

    data: bytes
    packed: bool


def text_blocks(chunks: Iterable[bytes]) -> Iterator[Block]:
    """Blocks that end at whitespace, from chunks that end anywhere, the last with a line end."""
    held: list[bytes | memoryview] = []
    size = token_bytes = 0
    for chunk in chunks:
        cut = 0
        for space in _WHITESPACE:
            cut = max(cut, chunk.rfind(space, cut) + 1)
        token_bytes = len(chunk) - cut if cut else token_bytes + len(chunk)
        size += len(chunk)
        if cut and 2 * size > BLOCK_BYTES:
            yield Block(b"".join([*held, memoryview(chunk)[:cut]]), packed=False)
            held, size = [chunk[cut:]], token_bytes
            continue
        held.append(chunk)
        if token_bytes > MAX_TOKEN_BYTES:
            beginning = b"".join(held)[-token_bytes:][:40].decode(errors="ignore")
            raise CorpusError(
                f"the corpus has more than {MAX_TOKEN_BYTES >> 20} MiB without whitespace, from {beginning!r} on; "
                "put spaces between its words, or pass a function as tokenizer"
            )
    if size:
        yield Block(b"".join(held), packed=False)


def tokenized_lines(chunks: Iterable[bytes], tokenize: Callable[[str], list[str]]) -> Iterator[list[str]]:
    """The tokens of each line that is not blank. The last chunk ends with a line end."""
    held = bytearray()
    for chunk in chunks:
        cut = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        if cut:
            held += chunk[:cut]
            yield from (tokenize(line.decode()) for line in held.splitlines() if line.strip())
            held.clear()
        held += chunk[cut:]


def packed_blocks(sentences: Iterable[Iterable[Any]]) -> Iterator[Block]:
    block = bytearray()
    for sentence in sentences:
        if type(sentence) is list and len(sentence) <= _SLICE_TOKENS:
            _pack(sentence, block, ends_line=True)
        else:
            rest = iter(sentence)
            while tokens := list(islice(rest, _SLICE_TOKENS)):
                _pack(tokens, block, ends_line=False)
                if len(block) >= BLOCK_BYTES:
                    yield _drained(block)
            _pack([], block, ends_line=True)
        if len(block) >= BLOCK_BYTES:
            yield _drained(block)
    if block:
        yield _drained(block)


def _drained(block: bytearray) -> Block:
    data = bytes(block)
    block.clear()
    return Block(data, packed=True)


def _pack(tokens: list[Any], block: bytearray, ends_line: bool) -> None:
    try:
        pack_tokens(tokens, block, ends_line)
    except TypeError:
        token = next(token for token in tokens if not isinstance(token, str))
        raise CorpusError(
            f"tokens must be str, but the corpus has {token!r:.60}, of type {type(token).__name__}"
        ) from None
    except UnicodeEncodeError as cause:
        raise not_unicode(cause) from None


def not_unicode(cause: UnicodeEncodeError) -> CorpusError:
    near = cause.object[max(0, cause.start - 20) : cause.start + 20]
    return CorpusError(
        f"the corpus has a lone surrogate in {near!r}, which no word can hold; "
        "decode the text with its own encoding, or with errors='replace'"
    )
