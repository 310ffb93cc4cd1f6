"""Work cut into pieces, which threads share where a run has lent them some.

The cuts never depend on the threads, and answers keep their order, so sums come out the same.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import islice
from typing import TypeVar

Piece = TypeVar("Piece")
Answer = TypeVar("Answer")

# Half a megabyte of doubles stays in a core's own cache.
BLOCK_CELLS = 2**16
# A run of rows is centred once, then used while it is still in the cache. A matrix product needs
# so many rows to reach full speed.
_RUN_CELLS, _RUN_ROWS = 2**18, 1024
_HELD_PER_THREAD = 8
_lent: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("tidycv_lent", default=None)


def even_slices(count: int, most: int) -> list[slice]:
    """`count` rows in as few runs of at most `most` as will do, all about as long."""
    pieces = -(-count // most)
    return [slice(count * at // pieces, count * (at + 1) // pieces) for at in range(pieces)]


def cached_slices(count: int, cells: int, fewest: int = 1) -> list[slice]:
    """`count` lines of so many `cells`, in runs that stay in a core's cache."""
    return even_slices(count, max(BLOCK_CELLS // max(cells, 1), fewest))


def runs(count: int, width: int) -> list[slice]:
    """`count` rows of `width` cells, in even runs for matrix products."""
    return even_slices(count, max(_RUN_CELLS // (width + 1), _RUN_ROWS))


def grouped(members: Iterable[int], key: Callable[[int], Hashable]) -> list[list[int]]:
    """The members that share each key, in order of first appearance."""
    groups: dict[Hashable, list[int]] = {}
    for index in members:
        groups.setdefault(key(index), []).append(index)
    return list(groups.values())


@contextmanager
def lending(threads: int) -> Iterator[None]:
    """Let `each_piece` use so many threads inside the block. None outlives it."""
    pool = ThreadPoolExecutor(max(threads - 1, 1), "tidycv")
    token = _lent.set((pool, threads) if threads > 1 else None)
    try:
        yield
    finally:
        _lent.reset(token)
        pool.shutdown(cancel_futures=True)


def each_piece(work: Callable[[Piece], Answer], pieces: Sequence[Piece]) -> Iterator[Answer]:
    """`work` on each piece, in order. Few answers are held at a time."""
    if len(pieces) < 2 or (lent := _lent.get()) is None:
        yield from map(work, pieces)
        return
    pool, threads = lent
    for some in even_slices(len(pieces), _HELD_PER_THREAD * threads):
        yield from _shared_out(work, pieces[some], pool, threads)


def in_batches(work: Callable[[Piece], None], pieces: Iterator[Piece]) -> None:
    """`each_piece` for pieces that are still being made, and work that has no answer."""
    while some := list(islice(pieces, 2 * _HELD_PER_THREAD)):
        list(each_piece(work, some))


def _shared_out(
    work: Callable[[Piece], Answer], pieces: Sequence[Piece], pool: ThreadPoolExecutor, threads: int
) -> list[Answer]:
    """The caller and the pool take pieces from one queue, so that none waits to be woken."""
    waiting, answers = deque(enumerate(pieces)), dict[int, Answer]()

    def drain() -> None:
        # A piece that waited on the pool could block it.
        _lent.set(None)
        try:
            for at, piece in draining(waiting):
                answers[at] = work(piece)
        finally:
            waiting.clear()

    # The context carries numpy's error state.
    helpers = [pool.submit(copy_context().run, drain) for _ in range(min(threads, len(pieces)) - 1)]
    copy_context().run(drain)
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [answers[at] for at in range(len(pieces))]


def draining(waiting: deque[Piece]) -> Iterator[Piece]:
    """Take from a queue until it is empty. Another thread may take the last at any moment."""
    while True:
        try:
            taken = waiting.popleft()
        except IndexError:
            return
        yield taken
