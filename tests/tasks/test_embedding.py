import numpy as np
import pytest
import torch

from fastvec import OptionError, tasks


def test_layer_agrees_with_ids_and_has_unknown_and_padding_rows(vectors):
    layer = tasks.embedding(vectors)
    rows = layer(torch.as_tensor(vectors.ids(["film", "zzz"]))).numpy()
    np.testing.assert_array_equal(rows, [vectors["film"], np.zeros(vectors.dim)])
    assert (layer.num_embeddings, layer.padding_idx) == (len(vectors) + 2, len(vectors) + 1)
    assert not layer.weight.requires_grad


@pytest.mark.parametrize("sparse", [False, True])
def test_a_trained_layer_goes_back_to_vectors(vectors, sparse):
    before, layer = vectors.matrix.copy(), tasks.embedding(vectors, trainable=True, sparse=sparse)
    layer(torch.tensor([3, layer.padding_idx])).sum().backward()
    torch.optim.SGD(layer.parameters(), lr=1).step()
    tuned = tasks.to_vectors(layer, vectors)
    assert not layer.weight[-1].any()
    np.testing.assert_array_equal(vectors.matrix, before)
    before[3] -= 1
    np.testing.assert_array_equal(tuned.matrix, before)
    assert tuned.words == vectors.words


def test_a_foreign_or_diverged_layer_is_refused(vectors):
    with pytest.raises(OptionError, match="shape"):
        tasks.to_vectors(torch.nn.Embedding(3, 3), vectors)
    layer = tasks.embedding(vectors)
    layer.weight[0, 0] = torch.nan
    with pytest.raises(OptionError, match="NaN"):
        tasks.to_vectors(layer, vectors)


def test_only_a_layer_turns_back_into_vectors(vectors):
    with pytest.raises(OptionError, match="expected the layer"):
        tasks.to_vectors(vectors.matrix, vectors)
