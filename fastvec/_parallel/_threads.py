"""Threads for kernels that release the GIL."""

import threading
from collections.abc import Callable

from fastvec.errors import OptionError


def run_pieces(
    work: Callable[[int, int], object],
    pieces: range,
    threads: int,
    pause: Callable[[], bool] = lambda: False,
    on_failure: Callable[[], object] | None = None,
    independent: bool = False,
) -> int:
    """Call `work(piece, worker)` for each piece, handing them out in order to `threads` workers.

    The caller is worker 0, so Ctrl-C is answered after one piece: keep each to tens of milliseconds.
    Once `pause()` is true or a piece fails, no more are started. No thread outlives the call;
    `on_failure` must release any that wait for each other. Without it, or if they are `independent`,
    the workers that could start do the share of any that the system refuses.
    Returns the first piece not done; all before it are complete.
    """
    lock = threading.Lock()
    failures: list[BaseException] = []
    upcoming = pieces.start

    def fail(failure: BaseException) -> None:
        failures.append(failure)
        if on_failure:
            on_failure()

    def serve(worker: int) -> None:
        nonlocal upcoming
        try:
            while True:
                with lock:
                    if failures or upcoming >= pieces.stop or pause():
                        return
                    piece, upcoming = upcoming, upcoming + 1
                work(piece, worker)
        except BaseException as failure:
            fail(failure)

    helpers = [threading.Thread(target=serve, args=(worker,)) for worker in range(1, min(threads, len(pieces)))]
    try:
        with lock:  # Held so that starting a thread does not have to compete with those already started.
            for helper in helpers:
                try:
                    helper.start()
                except RuntimeError as cause:
                    if on_failure and not independent:
                        raise OptionError(f"the system cannot start {threads} threads; use threads=1") from cause
                    break
        serve(0)
    except BaseException as failure:
        fail(failure)
    for helper in helpers:
        while helper.is_alive():
            try:
                helper.join()
            except BaseException as failure:
                fail(failure)
    if failures:
        raise failures[0]
    return upcoming
