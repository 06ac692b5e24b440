"""The pairs of words that are joined into one token."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from fastvec.errors import FormatError

DELIMITER = "_"


@dataclass(frozen=True)
class Phrases:
    """Collocations such as ("new", "york")."""

    pairs: frozenset[tuple[str, str]] = field(repr=False)

    def __len__(self) -> int:
        return len(self.pairs)

    def __bool__(self) -> bool:
        return True

    def join(self, tokens: list[str]) -> list[str]:
        """Join pairs from left to right; a token is part of at most one."""
        joined: list[str] = []
        previous = None
        for token in tokens:
            if (previous, token) in self.pairs:
                joined[-1] += DELIMITER + token
                previous = None
            else:
                joined.append(token)
                previous = token
        return joined

    def to_words(self) -> list[str]:
        """The stored form: each pair's first and second word, pairs in order."""
        return [word for pair in sorted(self.pairs) for word in pair]

    @classmethod
    def from_words(cls, words: Sequence[str]) -> "Phrases":
        flat = list(words)
        if len(flat) % 2:
            raise FormatError("the stored phrases are damaged: one lacks its second word")
        return cls(frozenset(zip(flat[::2], flat[1::2], strict=True)))
