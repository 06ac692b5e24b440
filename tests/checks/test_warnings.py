import pytest

import fastvec


def test_a_warning_points_at_the_callers_line_from_any_depth(tmp_path):
    with pytest.warns(fastvec.FastvecWarning) as caught:
        vectors = fastvec.train(["he is a man and she is a woman"] * 5, dim=4, subwords=(3, 4), buckets=50)
        vectors.save(tmp_path / "v.txt")
        fastvec.debias.hard(vectors, concept="gender")
    for text in "mean little", "no place for subword", "not in the vocabulary":
        assert any(text in str(warning.message) for warning in caught)
    assert {warning.filename for warning in caught} == {__file__}
