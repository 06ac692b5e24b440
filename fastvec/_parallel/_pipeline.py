"""A threaded `map` whose input and output stay on the calling thread."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_order(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Generator[Result, None, None]:
    """Yield `work(item)` for each item, a few items ahead. Close the generator to end its threads.

    The caller is one of the threads: rather than wait, it takes an item that no other has begun.
    """
    if threads == 1:
        yield from map(work, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor  # It imports logging, which a search should not pay for.

    queue: deque[tuple[Future[Result], Item]] = deque()

    def take_over() -> bool:
        for place, (future, item) in enumerate(queue):
            if future.cancel():
                done: Future[Result] = Future()
                done.set_result(work(item))
                queue[place] = done, item
                return True
        return False

    def oldest() -> Result:
        while not queue[0][0].done() and take_over():
            pass
        return queue.popleft()[0].result()

    def serve(future: Future[Result], item: Item) -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work(item))
            except BaseException as failure:
                future.set_exception(failure)

    pool, has_help = ThreadPoolExecutor(threads - 1, "fastvec"), True
    try:
        for item in items:
            queue.append((Future(), item))
            try:
                if has_help:
                    pool.submit(serve, *queue[-1])
            except RuntimeError:  # The system refuses a thread, so the caller takes over.
                has_help = False
            if len(queue) > threads + 2:
                yield oldest()
        while queue:
            yield oldest()
    finally:
        pool.shutdown(cancel_futures=True)
