"""Small static models, made and saved by their own libraries."""

import functools
import re

import numpy as np
import pytest

TEXTS = [
    "The cat sat on the mat, didn't it? (Yes: 3,000 times!)",
    "Unbelievably, the UNBELIEVABLE new york cats re-read e-mail@example.org",
    "Größe und Maße; naïve café, cafe\u0301 \u0301x İstanbul ΟΔΟΣ ﬁne ＦＵＬＬ",
    "Кошка сидела на ковре. 猫はマットの上に座った。猫坐在垫子上 고양이 قطة बिल्ली แมว",
    "tabs\tand\r\nlines\n\n  vertical\vtab form\ffeed no\u00a0break wide\u3000space zero\u200bwidth \x1c\x85 end ",
    "\ufeffmark, nul\0byte, bell\a, del\x7f, \ufffd, ☃ and 🙂 unknown",
    "[UNK] [PAD] a[PAD]b [pad] <unk> New York newyork xc++y C++",
    "a" * 99 + " " + "a" * 101 + " " + "the" * 40 + ".cat",
    "☃ " * 30 + "the cat",
    "the cat sat " * 300 + "unbelievable",
    "é" * 20 + " " * 30 + "unbelievable cat",
    "☃",
    " ",
    "",
]
KINDS = ["wordpiece", "cased", "phrases", "unigram", "metaspace", "bytes", "words"]


@functools.cache
def _definition(kind):
    from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers, trainers

    options = {"vocab_size": 330, "special_tokens": ["[PAD]", "[UNK]"], "show_progress": False}
    if kind in ("wordpiece", "cased", "phrases"):
        tokenizer, trainer = Tokenizer(models.WordPiece()), trainers.WordPieceTrainer(**options)
        tokenizer.normalizer = normalizers.BertNormalizer(lowercase=kind != "cased")
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    elif kind in ("unigram", "metaspace"):
        tokenizer, trainer = Tokenizer(models.Unigram()), trainers.UnigramTrainer(unk_token="[UNK]", **options)
        tokenizer.normalizer = normalizers.NFKC()
        first = [pre_tokenizers.WhitespaceSplit()] * (kind == "unigram")
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*first, pre_tokenizers.Metaspace()])
    elif kind == "bytes":
        tokenizer = Tokenizer(models.BPE())
        trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **options)
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    else:
        tokenizer, trainer = Tokenizer(models.WordLevel(unk_token="[UNK]")), trainers.WordLevelTrainer(**options)
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.train_from_iterator([re.sub(r"☃|🙂|\[\w+\]", "", text[:120]) for text in TEXTS], trainer)
    tokenizer.add_tokens([AddedToken("c++")] + [AddedToken("new york")] * (kind == "phrases"))
    return tokenizer.to_str()


@pytest.fixture(scope="session")
def static_texts():
    return TEXTS


@pytest.fixture(params=KINDS)
def tokenizer_kind(request):
    return request.param


@pytest.fixture(scope="session")
def static_tokenizer():
    from tokenizers import Tokenizer

    return lambda kind="wordpiece": Tokenizer.from_str(_definition(kind))


@pytest.fixture
def model2vec_folder(static_tokenizer, tmp_path):
    """Saves a model with random rows, and returns its folder and model2vec's reading of that."""

    def make(kind="wordpiece", dtype="float32", clusters=None, **options):
        from model2vec import StaticModel

        tokenizer, random = static_tokenizer(kind), np.random.default_rng(0)
        count = tokenizer.get_vocab_size()
        rows = random.integers(-127, 128, (clusters or count, 19)) / (1 if dtype == "int8" else 100)
        if clusters:
            options |= {"token_mapping": random.integers(clusters, size=count), "weights": random.random(count)}
        StaticModel(rows.astype(dtype), tokenizer, **options).save_pretrained(tmp_path / "static")
        return tmp_path / "static", StaticModel.from_pretrained(tmp_path / "static")

    return make
