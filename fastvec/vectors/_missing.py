"""Messages about words that a vocabulary lacks."""

from collections.abc import Sequence

from fastvec._checks import warn
from fastvec.errors import MissingWordsWarning

_NAMED_IN_MESSAGE = 25


def name_some(words: Sequence[str]) -> str:
    more = len(words) - _NAMED_IN_MESSAGE
    named = ", ".join(f"{word!r:.80}" for word in words[:_NAMED_IN_MESSAGE])
    return f"{named} and {more:,} more" if more > 0 else named


def warn_of_skipped(reason: str, words: list[str]) -> None:
    """The message names the first few words, and `.words` all."""
    message = f"{reason}, so skipped: {name_some(words)}"
    warn(MissingWordsWarning(message, words))
