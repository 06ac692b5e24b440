"""Vectors as pandas, R and spreadsheets export them."""

import struct

import numpy as np
import pytest

import fastvec
from fastvec import FastvecWarning, FormatError

pytestmark = pytest.mark.filterwarnings("error", "ignore::ImportWarning")  # An old urllib3 warns at each import.

VALUES = np.array([[0.1, -0.2], [0.3, 0.4]], np.float32)
LAYOUTS = [
    "word,x,y\rcat,0.1,-0.2\rdog,0.3,0.4\r",
    "2 2\rcat 0.1 -0.2\rdog 0.3 0.4\r",
    "word\t0\t1\ncat\t0.1\t-0.2\ndog\t0.3\t0.4\n",
    "\t0\t1\ncat\t0.1\t-0.2\ndog\t0.3\t0.4\n",
    "word 0 1\ncat 0.1 -0.2\ndog 0.3 0.4\n",
    "word,3,7\ncat,0.1,-0.2\ndog,0.3,0.4\n",
    "\t100\t101\ncat\t0.1\t-0.2\ndog\t0.3\t0.4\n",
    '"cat" "0,1" "-0,2"\n"dog" "0,3" "0,4"\n',
    "word x y\ncat 0.1 -0.2\ndog 0.3 0.4\n",
    '"V1" "V2"\n"cat" 0.1 -0.2\n"dog" 0.3 0.4\n',
    "V1 V2\ncat 0.1 -0.2\ndog 0.3 0.4\n",
    '"cat" 0.1 -0.2\n"dog" 0.3 0.4\n',
    '2 2\n"cat" 0.1 -0.2\n"dog" 0.3 0.4\n',
    '"word" "V1" "V2"\n"1" "cat" 0.1 -0.2\n"2" "dog" 0.3 0.4\n',
    '"","V1","V2"\n"cat",0.1,-0.2\n"dog",0.3,0.4\n',
    '"","word","V1","V2"\n"1","cat",0.1,-0.2\n"2","dog",0.3,0.4\n',
    '"";"V1";"V2"\n"cat";0,1;-0,2\n"dog";0,3;0,4\n',
    "cat,0.1,-0.2\ndog,0.3,0.4\n",
    "cat, 0.1, -0.2\ndog, 0.3, 0.4\n",
    "cat|0.1|-0.2\ndog|0.3|0.4\n",
    ",0,1\ncat,0.1,-0.2\ndog,0.3,0.4\n",
    "0,1\ncat,0.1,-0.2\ndog,0.3,0.4\n",
    ",word,0,1\n0,cat,0.1,-0.2\n1,dog,0.3,0.4\n",
    "\ufeffsep=;\r\nWort;x;y;;\r\ncat;0,1;-0,2;;\r\n;;;;\r\ndog;0,3;4E-1;;\r\n",
    "cat\t0,1\t-0,2\ndog\t0,3\t0,4\n",
    'cat,"0,1","-0,2"\ndog,"0,3","0,4"\n',
    '"cat","0.1","-0.2"\n"dog","0.3","0.4"\n',
    "2 2\ncat 0.1,-0.2\ndog 0.3,0.4\n",
    "2,2,\ncat,0.1,-0.2\ndog,0.3,0.4\n",
    "cat 0.1, -0.2\ndog 0.3, 0.4\n",
    "cat\t0.1,-0.2\ndog\t0.3,0.4\n",
    "cat 0.1\t-0.2\ndog 0.3\t0.4\n",
    "cat\t0.1\t-0.2\ndog 0.3 0.4\n",
    "word,vector\ncat,0.1 -0.2\ndog,0.3 0.4\n",
    ",0\ncat,0.1 -0.2\ndog,0.3 0.4\n",
    "word,word vector\ncat,0.1 -0.2\ndog,0.3 0.4\n",
    'word,vector\ncat,"[0.1, -0.2]"\ndog,"[0.3, 0.4]"\n',
    "word,vector\ncat,[ 0.1 -0.2]\ndog,[0.3 0.4]\n",
    "cat [0.1, -0.2]\ndog [0.3, 0.4]\n",
]


@pytest.mark.parametrize("text", LAYOUTS)
def test_a_table_reads_as_the_clean_file(load_bytes, text):
    loaded = load_bytes(text)
    assert loaded.words == ["cat", "dog"]
    assert np.array_equal(loaded.matrix, VALUES)
    assert load_bytes(text, limit=1).words == ["cat"]


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("index", [None, "word", "Lemma", "column"])
@pytest.mark.parametrize(
    "words", [["a", ",", '"', "New York", "Web 2.0", "3,000", "1.5", 'a"b', ";", "\\"], ["7", "3"]]
)
def test_what_pandas_writes_reads_back(tmp_path, separator, index, words):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(np.random.default_rng(0).normal(size=(len(words), 6)).astype(np.float32), words)
    written = frame.reset_index(names="word") if index == "column" else frame.rename_axis(index)
    written.to_csv(tmp_path / "v.csv", sep=separator, decimal="," if separator == ";" else ".")
    loaded = fastvec.load(tmp_path / "v.csv")
    assert loaded.words == words
    assert np.array_equal(loaded.matrix, frame.to_numpy())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("New York\t0.1 -0.2\nWeb 2.0\t0.3 0.4\n", ["New York", "Web 2.0"]),
        ("Web 2.0\t0.1\t-0.2\nWindows 7\t0.3\t0.4\n", None),
        ("Topic 1,0.1,-0.2\nTopic 2,0.3,0.4\n", ["Topic 1", "Topic 2"]),
        ('" 0.1 -0.2\n"a" 0.3 0.4\n', ['"', '"a"']),
        ('"a\\"b" 0.1 -0.2\n"Web 2.0" 0.3 0.4\n', ['a"b', "Web 2.0"]),
        ("1,2 0.1 -0.2\n3,4 0.3 0.4\n", ["1,2", "3,4"]),
        (", 0.1 -0.2\n; 0.3 0.4\n", [",", ";"]),
    ],
)
def test_words_keep_their_spaces_and_punctuation(load_bytes, text, words):
    loaded = load_bytes(text)
    assert loaded.words == (words or ["Web 2.0", "Windows 7"])
    assert np.array_equal(loaded.matrix, VALUES)


def test_odd_words_far_down_a_table_are_whole(load_bytes):
    words = [f"w{i}" for i in range(150)] + ["Web 2.0", '"']
    assert load_bytes("".join(f"{word}\t0.5\t1.5\n" for word in words)).words == words


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cat 0,1 0,2\ndog 0,3 0,4\n", "decimal comma"),
        ("cat 0,5\ndog 0,25\n", "decimal comma"),
        ("2 2\ncat 0,1 0,2\ndog 0,3 0,4\n", "decimal comma"),
        ("cat,0,1,-0,2\ndog,0,3,0,4\n", "decimal comma"),
        ("cat,0.1,0.2,pet\ndog,0.3,0.4,pet\n", "'pet' is not a number"),
        ("My vectors\ncat,0.1,0.2\ndog,0.3,0.4\n", "line 1: .*a title or a note"),
        ("a 1:0.5 9:0.25\n", "sparse rows"),
        ('{"cat": [0.1, 0.2]}', "JSON"),
        ("0,1,word\n0.1,0.2,cat\n0.3,0.4,dog\n", "last column"),
        ("word,count,x,y\ncat,5,0.1,0.2\n", "'count' is no part of a vector"),
        ("cat,,0.2\ndog,0.3,\n", "line [12]: "),
        ("cat,0.1,0.2\ndog,0.3,0.4\nfox,0.5,0.6,0.7\n", "line 3: .*too many"),
        ("cat,1,2\ndog,3,4\nfox,5,6,7\n", "line 3: .*too many"),
        ("cat,0.1,0.2\n,0.3,0.4\n", "line 2: the word is blank"),
        ("cat 0.1 0.2\n  0.3 0.4\n", "line 2: .*word is blank"),
        ("cat\t0.1 0.2\ndog\t0.1 0.2\nWeb 2.0\t0.3\n", "line 3: expected 2 values, found 1"),
        ("cat,0.1,0.2\ndog,0.3,0.4\n3,000,0.5,0.6\n", "line 3: .*needs quotes"),
        ("cat,0.1,0.2\ndog,0.3,0.4\n,,0.5,0.6\n", "line 3: .*needs quotes"),
        ("New York 0.1,-0.2\ndog 0.3,0.4\nowl 0.3,0.4\n", "line 1: "),
        (",cat,dog\n0,0.1,0.3\n1,0.2,0.4\n", "a column for each word"),
        ("\tcat\tcount\t1990\nV1\t0.1\t0.3\t0.5\nV2\t0.2\t0.4\t0.5\n", "a column for each word"),
        ("cat,dog,owl\n0.1,0.2,0.3\n0.4,0.5,0.6\n", "a column for each word"),
        ("cat;dog\n0,1;0,2\n0,3;0,4\n", "a column for each word"),
        ("mot,0,2,3\ncat,0.1,0.2,0.3\n", "may name the columns"),
        ('word,vector\ncat,"[ 0.1 -0.2\n  0.3]"\n', "NumPy arrays"),
        ("word,vector\ncat,[0.1 0.2 ... 0.3]\n", "NumPy arrays"),
        ('word,vector\ncat,"[np.float32(0.1), np.float32(0.2)]"\n', "NumPy arrays"),
        ("2 2 4 5 2 2166136261 < >\n0 0.1 0.2\n1 0.3 0.4\n", r"floret's table.*\.vec"),
        ("cat,0.1,0.2\ndog,0.3,0.4\nTotal,0.4,0.6\n", "sum of the others"),
        (",0,1\ncat,0.1,0.2\ndog,0.3,0.4\nTotal,0.4,1.6\n", "sum of the others"),
        ("cat,0.1 0.2\ndog,0.3 0.4\n", "end at the comma or at the space"),
        ("cat,nan,nan\ndog,0.3,0.4\n", "line 1: .*not finite"),
        ("3 2\ncat 0.1,0.2\ndog 0.3,0.4\n", "ends after 2 of the 3"),
    ],
)
def test_what_cannot_be_told_is_named(load_bytes, text, message):
    with pytest.raises(FormatError, match=message):
        load_bytes(text)


@pytest.mark.parametrize("titles", ["node,height,width", ",x,y", ",dim_0,dim_1", ",0,1"])
def test_numbers_may_be_the_words_of_a_table(load_bytes, titles):
    assert load_bytes(f"{titles}\n0,0.1,0.2\n1,0.3,0.4\n").words == ["0", "1"]


def test_the_format_settles_a_first_line_that_may_be_either(load_bytes):
    text = "mot,0,1\ncat,0.1,0.2\n"
    assert load_bytes(text, format="glove").words == ["mot", "cat"]
    assert load_bytes('"cat" 0.1\n', format="glove").words == ['"cat"']


@pytest.mark.parametrize("text", ["2 2\ncat 0.125 0.25\ndog 0.375 0.4", "cat,0.125,0.25\ndog,0.375,0.4"])
def test_a_last_line_without_end_gives_a_warning(load_bytes, text):
    with pytest.warns(FastvecWarning, match="last line has no end") as caught:
        assert load_bytes(text).words == ["cat", "dog"]
    assert caught[0].filename.endswith("files.py")
    assert load_bytes(text, limit=1).words == ["cat"]


@pytest.mark.parametrize("end", [b"\n", b""])
@pytest.mark.parametrize("word", [b" ", b"  ", b" a", b"a b"])
def test_a_space_in_a_binary_word_is_refused(load_bytes, end, word):
    data = b"3 2\n" + b"".join(w + b" " + struct.pack("<2f", 0.5, 0.25) + end for w in (b"cat", word, b"dog"))
    with pytest.raises(FormatError, match="holds a space"):
        load_bytes(data)
    assert load_bytes(data.replace(end + word + b" \0", end + b" \0", 1)).words == ["cat", "", "dog"]


def test_a_format_that_the_content_denies_is_named(load_bytes):
    with pytest.raises(FormatError, match="is a text file, not word2vec-binary"):
        load_bytes("2 2\ncat 0.1 0.22\ndog 0.3 0.44\n", format="word2vec-binary")
    with pytest.raises(FormatError, match="is a word2vec-binary file, not glove"):
        load_bytes(b"1 2\ncat " + struct.pack("<2f", 0.5, 0.25), format="glove")


def test_the_projector_refuses_a_word_that_it_would_trim_away(tmp_path):
    with pytest.raises(FormatError, match="skips blank lines"):
        fastvec.Vectors(["a", "\ufeff"], VALUES).save(tmp_path / "board", format="projector")


@pytest.mark.parametrize(("saved", "format"), [("word2vec-text", None), ("glove", "glove")])
def test_a_header_or_the_format_keeps_a_comma_and_a_number_in_the_word(tmp_path, saved, format):
    fastvec.Vectors(["a,0.1", "b,0.2"], VALUES).save(tmp_path / "v", format=saved)
    loaded = fastvec.load(tmp_path / "v", format=format)
    assert list(loaded.words) == ["a,0.1", "b,0.2"] and (loaded.matrix == VALUES).all()


@pytest.mark.parametrize("format", ["word2vec-text", "glove"])
def test_words_whose_quotes_loading_would_take_off_are_not_saved_as_text(tmp_path, format):
    with pytest.raises(FormatError, match="all in quotes"):
        fastvec.Vectors(['"a"', '"b"'], VALUES).save(tmp_path / "v", format=format)


def test_the_cell_that_is_no_number_is_named_in_any_row(tmp_path):
    (tmp_path / "v").write_text("word,x,y\ncat,(0.1),0.2\nowl,(0.5),0.2\ndog,0.3,0.4\n")
    with pytest.raises(FormatError, match=r"'\(0\.\d\)' is not a number"):
        fastvec.load(tmp_path / "v")
