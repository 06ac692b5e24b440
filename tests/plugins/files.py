import functools
import http.server
import socket
import struct
import threading

import pytest

import fastvec


@pytest.fixture(scope="session")
def assert_same():
    def check(actual, expected):
        assert list(actual.words) == list(expected.words)
        assert actual.matrix.shape == expected.matrix.shape
        assert actual.matrix.tobytes() == expected.matrix.tobytes()

    return check


@pytest.fixture
def load_bytes(tmp_path):
    def load(data, name="vectors.dat", **options):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return fastvec.load(tmp_path / name, **options)

    return load


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `server.folder` at `server.url`, on loopback, and lists the `server.requests`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder, requests = tmp_path / "served", []
    folder.mkdir()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as running:
        running.folder, running.requests, running.url = folder, requests, f"http://127.0.0.1:{running.server_port}"
        thread = threading.Thread(target=running.serve_forever, args=(0.01,))
        thread.start()
        yield running
        running.shutdown()
        thread.join()


@pytest.fixture
def closed_url(monkeypatch):
    """A loopback port that is reserved and refuses connections."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture(scope="session")
def tiny_fasttext():
    """Builds a fastText file of the words "ab" and "</s>", with two dimensions and one bucket of 3-grams."""

    def build(version=12, model=2, buckets=1, quantised=False):
        options = struct.pack("<14id", 793712314, version, 2, 5, 5, 1, 5, 1, 2, model, buckets, 3, 3, 100, 1e-4)
        dictionary = struct.pack("<3i2q", 2, 2, 0, 12, -1) + b"ab\0%b</s>\0%b" % (
            struct.pack("<qx", 7),
            struct.pack("<qx", 5),
        )
        inputs = struct.pack("<?2q6f", quantised, 2 + buckets, 2, 3, 6, 1, 1, 0, 3)
        return options + dictionary + inputs + struct.pack("<?2q4f", False, 2, 2, 0, 0, 0, 0)

    return build
