"""Embedding the reviews with a static WordPiece model."""

from statistics import median

import numpy as np

from harness.jobs.embed import reviews
from harness.measure import Result, measured

FOLDER = "static-model"
PASSES = 5


def prepare(dim: int) -> Result:
    """Save a model with the tokenizer of all-MiniLM-L6-v2. Its rows are random, since their values cost no time."""
    from huggingface_hub import hf_hub_download
    from model2vec import StaticModel
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "tokenizer.json"))
    rows = np.random.default_rng(0).standard_normal((tokenizer.get_vocab_size(), dim), dtype=np.float32)
    model = StaticModel(rows, tokenizer, normalize=True)
    model.save_pretrained(FOLDER)
    np.save("static-expected.npy", model.encode(reviews()))
    return {}


def embed(library: str) -> Result:
    """The median pass. Each has new str objects and a model that was just opened, and takes all the allowed CPUs."""
    from model2vec import StaticModel

    import fastvec

    passes = []
    for _ in range(PASSES):
        texts = reviews()
        encode = fastvec.load(FOLDER).embed if library == "fastvec" else StaticModel.from_pretrained(FOLDER).encode
        with measured() as result:
            rows = encode(texts)
        passes.append(result)
    difference = float(np.abs(rows - np.load("static-expected.npy")).max())
    return passes[0] | {"seconds": median(run["seconds"] for run in passes), "difference": difference}
