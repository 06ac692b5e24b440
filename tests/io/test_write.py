import ctypes
import errno
import os
import re
import subprocess
import sys
import threading
from contextlib import nullcontext

import numpy as np
import pytest
import safetensors.numpy

import fastvec
from fastvec._io import check_writable, locked, open_file, open_store, save_store, write_file

KILLED = """
import os, sys
from fastvec._io import write_file
with write_file(sys.argv[1]):
    os._exit(0)
"""


def refusing(number):
    def refuse(*_, **__):
        raise OSError(number, os.strerror(number))

    return refuse


def save(path, data=b"new"):
    with write_file(path) as file:
        file.write(data)


def test_a_save_removes_what_a_killed_one_left_but_not_what_is_being_written(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED, tmp_path / "v"], check=True)
    save(tmp_path / "other")
    assert len(os.listdir(tmp_path)) == 2
    with write_file(tmp_path / "v") as slower:
        save(tmp_path / "v")
        slower.write(b"last")
    assert sorted(os.listdir(tmp_path)) == ["other", "v"] and (tmp_path / "v").read_bytes() == b"last"


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP])
@pytest.mark.posix("flock")
def test_a_file_system_needs_no_locks_permissions_or_fsync(tmp_path, monkeypatch, lines, number):
    monkeypatch.setattr("fcntl.flock", refusing(number))
    monkeypatch.setattr(os, "fsync", refusing(errno.EINVAL))
    monkeypatch.setattr(os, "chmod", refusing(errno.EPERM))
    first, again = (fastvec.train(lines, dim=4, checkpoint=tmp_path / "run", checkpoint_every=0.01) for _ in range(2))
    assert np.array_equal(first.matrix, again.matrix) and os.listdir(tmp_path) == ["run"]


@pytest.mark.posix("flock")
def test_without_locks_only_an_old_partial_file_is_removed(tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-c", KILLED, tmp_path / "v"], check=True)
    (partial,) = tmp_path.iterdir()
    monkeypatch.setattr("fcntl.flock", refusing(errno.ENOLCK))
    save(tmp_path / "v")
    os.utime(partial, (0, 0))
    save(tmp_path / "v")
    assert os.listdir(tmp_path) == ["v"]


@pytest.mark.posix("fork")
def test_a_forked_worker_does_not_keep_the_lock_of_a_killed_run(tmp_path):
    script = """
import os, sys
from fastvec._io import locked
with locked(sys.argv[1]):
    if not os.fork():
        print(flush=True)
        sys.stdin.read()
    os._exit(0)
"""
    command = [sys.executable, "-c", script, tmp_path / "run"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.stdout.readline() and run.wait() == 0
        with locked(tmp_path / "run"):
            pass


@pytest.mark.slow
def test_a_change_to_any_byte_of_a_store_is_noticed(tmp_path):
    path = tmp_path / "stored"
    save_store(path, "model", 2, {"rate": 0.5}, {"a": np.arange(6.0).reshape(2, 3), "b": np.ones(3, np.uint8)})
    assert safetensors.numpy.load_file(path)["b"].tolist() == [1, 1, 1]
    with open_store(path, "model", 2, mmap=False) as (_, arrays):
        assert sorted(arrays) == ["a", "b"]
    whole = path.read_bytes()
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(fastvec.FormatError), open_store(path, "model", 2, mmap=False):
            pass


def test_a_tilde_is_the_home_folder_in_all_that_is_written(tmp_path, monkeypatch, lines, cli, text_file):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home := tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    home.mkdir()
    model = fastvec.GloVe(dim=4, epochs=1, checkpoint="~/run", temp_dir="~").fit(lines)
    model.save("~/model")
    model.vectors.save("~/v.txt")
    fastvec.cooccurrence(lines, temp_dir="~").save("~/counts")
    assert len(fastvec.Cooccurrence.load("~/counts", temp_dir="~"))
    flags = "-o ~/w.txt --update ~/model --save-model ~/model --checkpoint ~/more --temp-dir ~"
    assert cli("train", text_file, *flags.split()).code == 0
    assert sorted(os.listdir(home)) == ["counts", "model", "more", "run", "v.txt", "w.txt"]
    assert not (tmp_path / "~").exists()


def test_a_store_that_safetensors_rewrote_opens_and_is_still_checked(tmp_path):
    path = tmp_path / "stored"
    kinds = ("u1", "i4", "f4", "u4", "f8", "i8", "u8")
    arrays = {f"t{i}": np.arange(5, dtype=kind) for i, kind in enumerate(kinds)}
    save_store(path, "model", 1, {}, arrays | {"none": np.zeros((0, 3)), "one": np.array(2.0)})
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata() | {"format": "np"}
    tensors = safetensors.numpy.load_file(path)
    safetensors.numpy.save_file(tensors, tmp_path / "same", metadata)
    with open_store(tmp_path / "same", "model", 1) as (_, found):
        assert all(np.array_equal(found[name], array) for name, array in arrays.items())
    safetensors.numpy.save_file(tensors | {"t2": tensors["t2"] + 1}, tmp_path / "other", metadata)
    with pytest.raises(fastvec.FormatError, match="checksum"), open_store(tmp_path / "other", "model", 1):
        pass


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444, 0o666])
@pytest.mark.posix("modes and owners of files")
def test_a_partial_file_has_the_mode_and_owner_of_its_target(tmp_path, mode):
    save(target := tmp_path / "v")
    target.chmod(mode)
    if os.geteuid() == 0:
        os.chown(target, 1234, 5678)
    before = target.stat()
    with write_file(target) as file:
        during = os.fstat(file.fileno())
    for status in (during, target.stat()):
        assert (status.st_mode, status.st_uid, status.st_gid) == (before.st_mode, before.st_uid, before.st_gid)


def test_a_lock_keeps_a_second_run_off_and_leaves_no_file(tmp_path):
    with locked(tmp_path / "run"):
        for _ in range(2):
            with pytest.raises(fastvec.OptionError, match="another run"), locked(tmp_path / "run"):
                pass
    assert os.listdir(tmp_path) == []


if sys.platform == "win32":  # Elsewhere a file can always be replaced.

    @pytest.mark.parametrize("reason", ["another program has it open", "it is read-only"])
    def test_a_file_that_cannot_be_replaced_is_named_before_the_work_and_kept(tmp_path, reason):
        save(target := tmp_path / "v", b"old")
        with target.open() if "open" in reason else nullcontext(target.chmod(0o444)):
            for attempt in check_writable, save:
                with pytest.raises(fastvec.FileError, match=reason):
                    attempt(target)
        assert os.listdir(tmp_path) == ["v"] and target.read_bytes() == b"old"

    def test_a_file_that_was_moved_aside_comes_back_if_the_save_fails(tmp_path, monkeypatch):
        save(target := tmp_path / "v", b"old")
        renames = iter([os.rename, refusing(errno.EIO), os.rename])
        monkeypatch.setattr(os, "rename", lambda *paths: next(renames)(*paths))
        with open_file(target), pytest.raises(fastvec.FileError):
            save(target)
        assert os.listdir(tmp_path) == ["v"] and target.read_bytes() == b"old"

    @pytest.mark.parametrize("held", ["scratch", "scratch of a new file", "target"])
    def test_a_save_waits_for_a_scanner_that_holds_a_file(tmp_path, monkeypatch, held):
        from fastvec._io import _windows

        def replace_while_held(scratch, target, aside, replace=_windows.replace):
            threading.Timer(0.2, (target if held == "target" else scratch).open().close).start()
            replace(scratch, target, aside)

        if "new" not in held:
            save(tmp_path / "v", b"old")
        monkeypatch.setattr(_windows, "replace", replace_while_held)
        save(tmp_path / "v", b"saved")
        assert os.listdir(tmp_path) == ["v"] and (tmp_path / "v").read_bytes() == b"saved"

    def test_a_private_file_stays_private_while_and_after_it_is_saved(tmp_path):
        security, size = ctypes.windll.advapi32, ctypes.c_ulong()

        def access_list(path):
            found, text = ctypes.create_string_buffer(4096), ctypes.c_wchar_p()
            assert security.GetFileSecurityW(str(path), 4, found, len(found), ctypes.byref(size))
            security.ConvertSecurityDescriptorToStringSecurityDescriptorW(found, 1, 4, ctypes.byref(text), None)
            return re.findall(r"\(.*?\)", text.value)

        save(target := tmp_path / "v")
        usual, private = access_list(target), ctypes.c_void_p()
        everyones = [entry for entry in usual if entry.endswith((";WD)", ";BU)", ";BA)"))]
        kept = "D:P" + "".join(entry for entry in usual if entry not in everyones)
        assert security.ConvertStringSecurityDescriptorToSecurityDescriptorW(kept, 1, ctypes.byref(private), None)
        assert security.SetFileSecurityW(str(target), 4, private)
        before = access_list(target)
        with write_file(target):
            assert [access_list(path) for path in tmp_path.iterdir()] == [before, before]
        assert access_list(target) == before != usual
