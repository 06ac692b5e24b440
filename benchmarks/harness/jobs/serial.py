"""The CPU time of a whole call that is spent under a lock or in a serial step. serial.c says how it is counted."""

import ctypes
import os
import signal
import subprocess
import sys
import sysconfig
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

import fastvec
from harness.jobs.training import MODELS
from harness.measure import Result

LIBRARY = Path("serial.so").resolve()
LOOK_EVERY_S = 0.002


def train(corpus: str, model: str, threads: int, **options: Any) -> Result:
    """`stages` has each function's seconds: in all, under the GIL, under other locks, and on too few threads.

    `writing_s` went on writing temporary files, for which most file systems admit one thread to a file at a time.
    """
    clocks = _preloaded()
    _watch_locks(clocks)
    writes_s = _watch_writes()
    model_class = getattr(fastvec, MODELS.get(model, "Classifier"))
    untrained = model_class(progress=False, threads=threads, **options)

    def call() -> None:
        trained = untrained.fit(Path(corpus))
        if model in MODELS:
            trained.vectors  # noqa: B018

    return {"stages": _by_stage(call, clocks, threads), "writing_s": sum(writes_s)}


def _preloaded() -> ctypes.PyDLL:
    if os.environ.get("LD_PRELOAD") != str(LIBRARY):
        source, headers = Path(__file__).with_suffix(".c"), sysconfig.get_path("include")
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-I", headers, source, "-o", LIBRARY, "-ldl"], check=True)
        os.execve(sys.executable, sys.orig_argv, os.environ | {"LD_PRELOAD": str(LIBRARY), "OPENBLAS_NUM_THREADS": "1"})
    return ctypes.PyDLL(str(LIBRARY))


def _watch_locks(clocks: ctypes.PyDLL) -> None:
    """Make the locks that fastvec creates say when they are held, since a kernel may run under one without the GIL."""
    plain, hold = threading.Lock, clocks.serial_hold

    class Lock:
        def __init__(self) -> None:
            self._lock = plain()
            self.locked = self._lock.locked

        def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
            hold(acquired := self._lock.acquire(blocking, timeout))
            return acquired

        def release(self, *_: object) -> None:
            hold(-1)
            self._lock.release()

        __enter__, __exit__ = acquire, release

    threading.Lock = lambda: Lock() if _module(sys._getframe(1)).startswith("fastvec") else plain()


def _watch_writes() -> list[float]:
    plain, seconds = os.pwrite, []

    def timed(*arguments: Any) -> int:
        start = time.thread_time()
        written = plain(*arguments)
        seconds.append(time.thread_time() - start)
        return written

    os.pwrite = timed
    return seconds


def _by_stage(call: Callable[[], object], clocks: ctypes.PyDLL, threads: int) -> dict[str, list[float]]:
    """The totals are exact. Every few milliseconds, what they gained goes to the function that the caller is in."""
    stages: dict[str, Any] = defaultdict(lambda: np.zeros(4))
    before, now = np.zeros(4), np.zeros(4)
    address = ctypes.c_void_p(now.ctypes.data)

    def look(_signal: int, frame: FrameType | None) -> None:
        clocks.serial_read(address)
        stages[_stage(frame)] += now - before
        before[:] = now
        signal.setitimer(signal.ITIMER_PROF, LOOK_EVERY_S)
        clocks.serial_resume()

    if not clocks.serial_start(threads):
        raise SystemExit("cannot tell when this Python holds the GIL")
    clocks.serial_read(address)
    before[:] = now
    signal.signal(signal.SIGPROF, look)
    signal.setitimer(signal.ITIMER_PROF, LOOK_EVERY_S)
    call()
    signal.signal(signal.SIGPROF, signal.SIG_IGN)
    look(0, None)
    return {stage: seconds.tolist() for stage, seconds in stages.items()}


def _stage(frame: FrameType | None) -> str:
    while frame:
        if (module := _module(frame)).startswith("fastvec.") and not module.startswith("fastvec._parallel"):
            return f"{module.removeprefix('fastvec.')}:{frame.f_code.co_qualname.partition('.<')[0]}"
        frame = frame.f_back
    return "fastvec"


def _module(frame: FrameType) -> str:
    return frame.f_globals.get("__name__", "")
