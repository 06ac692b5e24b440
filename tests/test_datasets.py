import hashlib

import pytest

import fastvec
from fastvec import datasets
from fastvec.errors import DatasetError

BODY = b"cat\tdog\t7.5\n"


@pytest.fixture
def cache(tmp_path, monkeypatch, server):
    """An empty cache, and a loopback server in place of the host of "wordsim353"."""
    monkeypatch.setenv("FASTVEC_DATA", str(tmp_path / "cache"))
    monkeypatch.setattr(datasets, "_HOST", server.url)
    pin = datasets._PINS["wordsim353"]._replace(folder="sets", sha256=hashlib.sha256(BODY).hexdigest())
    monkeypatch.setitem(datasets._PINS, "wordsim353", pin)
    (server.folder / "sets").mkdir()
    (server.folder / "sets/wordsim353.tsv").write_bytes(BODY)
    return tmp_path / "cache"


def test_a_set_is_fetched_once(cache, server):
    assert datasets._cached("wordsim353") is None
    assert datasets.path("wordsim353") == datasets.path("wordsim353") == cache / "wordsim353.tsv"
    assert (cache / "wordsim353.tsv").read_bytes() == BODY
    assert server.requests == ["/sets/wordsim353.tsv"]


def test_a_damaged_copy_is_fetched_again(cache):
    datasets.path("wordsim353").write_bytes(BODY[:-3])
    assert datasets.path("wordsim353").read_bytes() == BODY


def test_a_wrong_download_is_not_kept(cache, server):
    (server.folder / "sets/wordsim353.tsv").write_text("<html>")
    with pytest.raises(DatasetError, match="wrong checksum"):
        datasets.path("wordsim353")
    assert not list(cache.iterdir())


def test_offline_the_error_says_which_file_to_put_where(cache, closed_url, monkeypatch):
    monkeypatch.setattr(datasets, "_HOST", closed_url)
    with pytest.raises(DatasetError) as caught:
        datasets.path("wordsim353")
    assert f"download {closed_url}/sets/wordsim353.tsv and save it as {cache / 'wordsim353.tsv'}" in str(caught.value)
    (cache / "wordsim353.tsv").write_bytes(BODY)
    assert datasets.path("wordsim353").read_bytes() == BODY


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(fastvec.OptionError, match="'simlex999'.*not 'simlex'"):
        datasets.path("simlex")


@pytest.mark.parametrize("name", datasets.names())
def test_the_pinned_checksums_are_those_of_the_published_files(name, real_data, monkeypatch):
    folder = {"wordsim353": "eval", "simlex999": "eval", "google": "eval", "wikigold": "ner"}.get(name, "bias")
    file = real_data(f"{folder}/{datasets._PINS[name].file}")
    monkeypatch.setenv("FASTVEC_DATA", str(file.parent))
    assert datasets._cached(name) == file
