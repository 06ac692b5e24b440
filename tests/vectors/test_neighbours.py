import json

import numpy as np
import pytest

import fastvec
from fastvec import OptionError, UnknownWordError


def words(answers):
    return [word for word, _ in answers]


def test_similarity_is_the_cosine(royal):
    assert royal.similarity("man", "king") == pytest.approx(0.5**0.5)
    assert royal.similarity("man", [-1e300, 0, 0]) == -1
    assert royal.similarity("man", "nothing") == 0


def test_most_similar_excludes_the_query_word(royal):
    assert words(royal.most_similar("man")) == ["woman", "king", "queen", "nothing", "apple"]
    assert royal.most_similar("man", topn=1) == [("woman", pytest.approx(0.5**0.5))]


def test_most_similar_takes_words_and_vectors_at_unit_length(royal):
    assert royal.most_similar(royal["king"], 1) == royal.most_similar([9, 0, 9], 1) == [("king", 1)]
    expected = royal.most_similar(["king", "woman"], negative="man", among=["queen", "apple"])
    for positive in (["king", 7 * royal["woman"]], royal[["king", "woman"]], np.array(["king", "woman"])):
        assert royal.most_similar(positive, negative=["man"], among=["queen", "apple"]) == expected
    assert words(royal.most_similar(negative="man", topn=1)) == ["apple"]


@pytest.mark.parametrize("method", ["add", "mul"])
@pytest.mark.parametrize("dim", [2, 30])
def test_analogies_follow_their_formulas(isa, method, dim, numbered, unit, top):
    matrix = np.random.default_rng(0).normal(size=(3000, dim)).astype(np.float32)
    matrix[100] = 0
    vectors, units = numbered(matrix), unit(matrix)
    for first in range(4):  # The first is answered without codes.
        a, b, c = units[first : first + 3]
        if method == "add":
            truth = units @ unit(b - a + c)
        else:
            truth = (1 + units @ b) / 2 * (1 + units @ c) / 2 / ((1 + units @ a) / 2 + 1e-6)
        inputs = vectors.words[first : first + 3]
        for allow_inputs in (True, False):
            answers = vectors.analogy(*inputs, topn=8, method=method, allow_inputs=allow_inputs)
            top(np.float32([[score for _, score in answers]]), vectors.ids(words(answers))[None], truth[None], 8)
            truth[first : first + 3] = -np.inf


@pytest.mark.parametrize("exclude", ["queen", ["queen", "unknown", "queen"], {"queen"}])
def test_excluded_words_make_room_for_the_next(royal, exclude):
    assert words(royal.most_similar("king", 3)) == ["queen", "man", "woman"]
    assert words(royal.most_similar("king", 2, exclude=exclude)) == ["man", "woman"]
    for method in ("add", "mul"):
        ask = {"topn": 6, "method": method, "allow_inputs": True}
        others = [answer for answer in royal.analogy("man", "king", "woman", **ask) if answer[0] != "queen"]
        assert royal.analogy("man", "king", "woman", exclude=exclude, **ask) == others


def test_numba_agrees_on_products(numbered):
    random = np.random.default_rng(0)
    index, queries = numbered(random.normal(size=(600, 9)))._engine, random.normal(size=(3, 9))
    native, plain = (index.search(queries, 5, 600, backend=name, multiply=True) for name in ("native", "numba"))
    np.testing.assert_allclose(native, plain, rtol=1e-6)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda v: v.most_similar("nothing"), "'nothing' is zero"),
        (lambda v: v.most_similar(np.zeros(3)), "is zero"),
        (lambda v: v.most_similar("king", exclude=[3]), "exclude must hold only str"),
        (lambda v: v.most_similar([]), "at least one"),
        (lambda v: v.most_similar("king", negative="king"), "cancel"),
        (lambda v: v.most_similar([1, 2]), "3 dimensions"),
        (lambda v: v.most_similar(3), "3 dimensions"),
        (lambda v: v.most_similar([1, 2, np.inf]), "finite"),
        (lambda v: v.most_similar(b"king"), "not a word"),
        (lambda v: v.most_similar("king", topn=0), "topn"),
        (lambda v: v.analogy("man", "king", "woman", method="sub"), "method"),
        (lambda v: v.similarity(v.matrix, "king"), "one vector"),
    ],
)
def test_bad_questions_are_explained(royal, ask, message):
    with pytest.raises(OptionError, match=message):
        ask(royal)


@pytest.mark.parametrize("typed", ["King", "kign", "kin", "kinng", "kang", "KINGG", " king"])
def test_unknown_words_come_with_near_spellings(royal, typed):
    with pytest.raises(UnknownWordError, match="did you mean 'king'"):
        royal.most_similar(typed)


def test_glove_answers_the_classic_analogies(real_data):
    glove = fastvec.load(real_data("vectors/glove.6B.50d.txt"))
    assert glove.analogy("man", "king", "woman") == [("queen", pytest.approx(0.8524, abs=5e-5))]
    for question in (
        "london uk amsterdam netherlands",
        "ottawa canada nairobi kenya",
        "big bigger tall taller",
        "man woman boy girl",
        "yen japan ruble greece russia",
    ):
        a, b, c, *expected = question.split()
        assert words(glove.analogy(a, b, c, topn=len(expected))) == expected


@pytest.fixture
def file(royal, tmp_path):
    royal.save(tmp_path / "royal.safetensors")
    return tmp_path / "royal.safetensors"


def test_similar_command(cli, file):
    assert cli("similar", file, "man", "-n", 2).out == "woman  0.7071\nking   0.7071\n"
    assert cli("similar", file, "man", "king", "-n", 1).out == "man\n  woman  0.7071\n\nking\n  queen  0.8387\n"
    answers = json.loads(cli("similar", file, "man", "--among", 2, "--json").out)
    assert answers == {"man": [{"word": "woman", "score": pytest.approx(0.5**0.5)}]}


@pytest.mark.parametrize("method", ["add", "mul"])
def test_analogy_command(cli, file, royal, method):
    [(word, score)] = royal.analogy("man", "king", "woman", method=method, among=4)
    arguments = "analogy", file, "man", "king", "woman", "--method", method, "--among", 4
    assert cli(*arguments).out == f"queen  {score:.4f}\n"
    assert json.loads(cli(*arguments, "--json").out) == [{"word": word, "score": score}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("similar kign", "did you mean 'king'"),
        ("similar nothing", "is zero"),
        ("similar man --topn 0", "--topn"),
        ("analogy man king", "Missing argument"),
        ("analogy man king woman --method sub", "'add', 'mul'"),
    ],
)
def test_a_mistake_is_one_line(cli, file, arguments, message):
    command, *rest = arguments.split()
    result = cli(command, file, *rest)
    assert result.code != 0 and result.out == ""
    assert message in result.err and result.err.count("\n") == 1


def test_negative_words_in_the_second_place_are_told_where_to_go():
    with pytest.raises(OptionError, match="negative="):
        fastvec.Vectors(["a", "b"], np.eye(2)).most_similar(["a"], ["b"])


def test_a_query_beyond_float64_is_not_taken_for_zero():
    with np.errstate(over="ignore"):
        query = np.full(2, 1e300, np.longdouble) ** 2
    with pytest.raises(OptionError, match="finite"):
        fastvec.Vectors(["a", "b"], np.eye(2)).search(query)
