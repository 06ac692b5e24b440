"""Checking that a format can hold the words."""

from collections.abc import Sequence

from fastvec.errors import FormatError

_NAMES = {" ": "a space", "\t": "a tab", "\n": "a line feed", "\r": "a carriage return"}


def refuse_word(word: str, format: str, reason: str) -> FormatError:
    return FormatError(
        f"the {format} format cannot hold the word {word!r}: {reason}; rename or drop it, or save as .safetensors"
    )


def encode_words(words: Sequence[str], format: str, forbidden: str) -> list[bytes]:
    """The words in UTF-8, if none is empty or has a `forbidden` character."""
    try:
        encoded = [word.encode() for word in words]
    except UnicodeEncodeError as cause:
        raise FormatError(f"the word {cause.object!r} is not valid Unicode, so it cannot be saved") from cause
    if not all(encoded):
        raise refuse_word("", format, "it is empty")
    joined = b"".join(encoded)
    for character in forbidden:
        if character.encode() in joined:
            raise refuse_word(next(word for word in words if character in word), format, f"it has {_NAMES[character]}")
    return encoded
