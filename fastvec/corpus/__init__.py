"""Text to token ids: sources, tokenizers, vocabulary, phrases and co-occurrence."""

__all__: list[str] = []
