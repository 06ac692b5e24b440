import errno
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import fastvec
from fastvec import SkipGram


@pytest.mark.slow
def test_a_resumed_run_ends_with_the_same_bytes(make_any, lines, tmp_path, fit_until_crash):
    path, whole = tmp_path / "run", make_any().fit(lines)
    fit_until_crash(make_any(checkpoint=path, checkpoint_every=0), lines, saves=3)
    resumed = make_any(checkpoint=path, memory="50MB").fit(lines)
    assert resumed.vectors.matrix.tobytes() == whole.vectors.matrix.tobytes()
    assert [epoch.words for epoch in resumed.history] == [epoch.words for epoch in whole.history]
    assert [epoch.loss for epoch in resumed.history] == pytest.approx([epoch.loss for epoch in whole.history])
    assert os.listdir(tmp_path) == ["run"]


@pytest.mark.slow
def test_a_finished_checkpoint_returns_its_result(make_any, lines, text_file, tmp_path):
    first = make_any(checkpoint=tmp_path / "run", threads=2).fit(lines)
    again = make_any(checkpoint=tmp_path / "run", threads=3).fit(text_file)
    assert again.history == first.history
    assert np.array_equal(again.vectors.matrix, first.vectors.matrix)


@pytest.mark.slow
def test_another_run_is_refused_and_nothing_is_damaged(make_any, lines, tmp_path):
    path = tmp_path / "run"
    make_any(checkpoint=path).fit(lines)
    saved = path.read_bytes()
    with pytest.raises(fastvec.OptionError, match="dim was 20 and is now 8"):
        make_any(checkpoint=path, dim=8).fit(lines)
    with pytest.raises(fastvec.OptionError, match="corpus"):
        make_any(checkpoint=path).fit([*lines[1:], lines[1]])
    assert path.read_bytes() == saved


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-100], "cut short"),
        (lambda data: data[:50], "cut short"),
        (lambda data: b"my notes", "not a fastvec checkpoint"),
        (lambda data: data.replace(b'version\\": 3', b'version\\": 9'), "newer"),
        (lambda data: data.replace(b"matrix0", b"matrixX"), "damaged"),
        (lambda data: data.replace(b"chunk", b"chank"), "damaged"),
    ],
)
def test_a_damaged_checkpoint_is_named_and_left_alone(lines, tmp_path, damage, message):
    path = tmp_path / "run"
    SkipGram(dim=4, checkpoint=path).fit(lines)
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(fastvec.FormatError, match=message):
        SkipGram(dim=4, checkpoint=path).fit(lines)
    assert path.read_bytes() == damaged


def test_two_runs_cannot_share_a_path(lines, tmp_path):
    def second_run(_):
        with pytest.raises(fastvec.OptionError, match="another run is using"):
            SkipGram(dim=4, checkpoint=tmp_path / "run").fit(lines)
        return True

    assert len(SkipGram(dim=4, checkpoint=tmp_path / "run", callbacks=[second_run]).fit(lines).history) == 1


def test_a_full_disk_keeps_the_last_good_checkpoint(lines, tmp_path, monkeypatch):
    path, saved = tmp_path / "run", []

    def full(_):
        if path.exists():
            saved.append(path.read_bytes())
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(fastvec.FastvecError, match="No space left"):
        SkipGram(dim=4, checkpoint=path, checkpoint_every=0).fit(lines)
    assert [path.read_bytes()] == saved and os.listdir(tmp_path) == ["run"]


def test_ctrl_c_saves_and_handlers_last_only_as_long_as_fit(lines, tmp_path):
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    options, epochs = {"dim": 4, "threads": 1, "checkpoint": tmp_path / "run"}, []
    with pytest.raises(KeyboardInterrupt):
        SkipGram(callbacks=[lambda _: signal.raise_signal(signal.SIGINT)], **options).fit(lines)
    assert [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)] == handlers
    SkipGram(callbacks=[lambda model: epochs.append(len(model.history))], **options).fit(lines)
    assert epochs == [2, 3, 4, 5]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["skipgram", "glove"])
def test_killed_processes_end_with_the_bytes_of_an_undisturbed_one(model, text_file, tmp_path):
    path, output, epochs = tmp_path / "run", tmp_path / "v.safetensors", 150
    command = [sys.executable, "-m", "fastvec", "train", text_file, "-o", output, "--model", model, "--threads", "1"]
    command += ["--epochs", str(epochs), "--checkpoint", path]
    for stop, number in ("kill", 9), ("terminate", 15), ("kill", 9):  # On Windows both end it at once.
        before = path.exists() and path.stat().st_mtime_ns
        with subprocess.Popen([*command, "--checkpoint-every", "0"]) as process:
            while process.poll() is None and (path.exists() and path.stat().st_mtime_ns) == before:
                time.sleep(0.002)
            getattr(process, stop)()
        assert process.returncode == (-number if os.name == "posix" else 1)
    subprocess.run(command, check=True)
    expected = fastvec.train(text_file, model, threads=1, epochs=epochs)
    assert fastvec.load(output).matrix.tobytes() == expected.matrix.tobytes()
    assert sorted(os.listdir(tmp_path)) == ["run", "v.safetensors"]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.posix("fork")
def test_a_worker_that_a_callback_forks_can_be_terminated(lines, tmp_path):
    def fork(_):
        if not (child := os.fork()):
            signal.raise_signal(signal.SIGTERM)
            os._exit(0)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGTERM

    SkipGram(dim=4, epochs=1, checkpoint=tmp_path / "run", callbacks=[fork]).fit(lines)
