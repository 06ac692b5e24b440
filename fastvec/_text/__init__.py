"""What a word is: tokenizers, spelling, phrases and n-grams."""

from fastvec._text._phrases import DELIMITER, Phrases
from fastvec._text._spelling import ForeignWords, find_spelling
from fastvec._text._subwords import Subwords, ngram_buckets
from fastvec._text._tokenizers import Tokenizer, resolve_tokenizer
