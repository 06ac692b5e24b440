"""What a word is: tokenizers, spelling, phrases, n-grams, and text to rows."""

from fastvec._text._phrases import DELIMITER, Phrases
from fastvec._text._rows import Answer, as_answer, mean_reader
from fastvec._text._spelling import Spelling, is_word, warn_of_merged_words
from fastvec._text._static import StaticTokenizer, tokenizer_errors
from fastvec._text._static_rows import StaticReader
from fastvec._text._subwords import Subwords, ngram_buckets
from fastvec._text._texts import Text, text_batches
from fastvec._text._tokenizers import Tokenizer, resolve_tokenizer
