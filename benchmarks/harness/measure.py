"""Time and peak memory of a block of code. Run as a script, this is the process that watches the memory."""

import os
import select
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median
from typing import Any

Result = dict[str, Any]

SAMPLE_EVERY_S = 0.02


def private_mb(pid: int) -> float:
    """Resident memory less mapped file pages, which the system can drop at any time; 0 once the process has ended."""
    try:
        with open(f"/proc/{pid}/status") as status:
            kib = sum(int(line.split()[1]) for line in status if line.startswith(("RssAnon:", "RssShmem:")))
    except (FileNotFoundError, ProcessLookupError):
        return 0.0
    return kib * 1024 / 1e6


@contextmanager
def measured(pid: int | None = None) -> Iterator[Result]:
    """Yield a dict that gets the block's `seconds`, and the `peak_mb` and `added_mb` of this or another process.

    The watcher is a process, since a thread could not sample while a peer holds the GIL.
    """
    pid = pid or os.getpid()
    command = [sys.executable, "-I", "-S", __file__, str(pid)]
    result: Result = {}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as watcher:
        assert watcher.stdout
        before_mb = float(watcher.stdout.readline())
        start = time.perf_counter()
        try:
            yield result
            result.setdefault("seconds", time.perf_counter() - start)
        finally:
            peak = watcher.communicate()[0]
    result |= {"peak_mb": float(peak), "added_mb": float(peak) - before_mb}


def seconds(call: Callable[[], object], repeats: int = 1) -> float:
    """The median time of `call`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return median(times)


def watch(pid: int) -> None:
    peak_mb = private_mb(pid)
    print(peak_mb, flush=True)
    while not select.select([sys.stdin], [], [], SAMPLE_EVERY_S)[0]:
        peak_mb = max(peak_mb, private_mb(pid))
    print(max(peak_mb, private_mb(pid)))


if __name__ == "__main__":
    watch(int(sys.argv[1]))
