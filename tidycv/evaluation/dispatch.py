"""Carrying out many independent pieces of work, on as many cores as pays."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from typing import Literal, TypeVar

from tidycv.evaluation.control import Control
from tidycv.evaluation.interruption import WorkerError
from tidycv.evaluation.progress import counting
from tidycv.evaluation.workers.backlog import Backlog
from tidycv.evaluation.workers.choice import Choice, choose
from tidycv.evaluation.workers.cluster import on_cluster
from tidycv.evaluation.workers.helpers import Helpers, balanced
from tidycv.evaluation.workers.items import Finished, Seat, Workload, current_seat
from tidycv.evaluation.workers.native_threads import one_native_thread
from tidycv.evaluation.workers.parcel import Parcel
from tidycv.evaluation.workers.processes import in_processes
from tidycv.notes import Note, report
from tidycv.pieces import draining

Common = TypeVar("Common")
Item = TypeVar("Item")
Result = TypeVar("Result")


def dispatch(
    work: Callable[[Common, Item], Result],
    common: Common,
    items: Sequence[Item],
    control: Control,
    *,
    releases_gil: bool,
    label: str,
    untimed: Literal["threads", "processes"] | None = None,
) -> Generator[Result, None, None]:
    """Yield `work(common, item)` for each item. Results, notes and errors keep the items' order.

    If the run is stopped, all that had finished is yielded first, so there may be gaps: a result
    should say which item it answers. `releases_gil` says that threads can share the work.
    `untimed` names helpers that surely pay, and need not wait for an item to be timed: threads, or
    any processes that are running. `label` is for the progress bar.
    """
    if not items:
        return
    load, notes = Workload(work, common, items), list[Note]()
    choice = choose(control.n_jobs, releases_gil)
    if untimed == "threads" and choice.place == "measured":
        choice = Choice("threads", balanced(len(items)))
    with (
        counting(control, label, len(items)) as progress,
        closing(_perform(load, choice, releases_gil, untimed == "processes")) as stream,
    ):
        early: dict[int, Finished] = {}
        try:
            for index in range(len(items)):
                while index not in early:
                    finished = next(stream)
                    early[finished.index] = finished
                    progress.advance()
                finished = early.pop(index)
                if finished.error is not None:
                    raise finished.error
                notes += finished.notes
                yield finished.value
            # Running the stream out leaves process workers waiting for the next run.
            next(stream, None)
        except (KeyboardInterrupt, WorkerError):
            stream.close()
            yield from (early[i].value for i in sorted(early) if early[i].error is None)
            raise
    report(notes)


def _perform(
    load: Workload, choice: Choice, releases_gil: bool, untimed: bool
) -> Generator[Finished, None, None]:
    """Each item as it finishes."""
    waiting = deque(range(len(load.items)))
    if len(waiting) == 1:
        # A lone item is always done here, and keeps every core for BLAS or for its own folds.
        yield load.perform(0, current_seat() or Seat(among_workers=False))
        return
    with one_native_thread():
        if choice.place == "cluster":
            yield from on_cluster(load, choice.backend)
        elif choice.place == "processes":
            yield from in_processes(Parcel(load), list(waiting), choice.workers, choice.backend)
        elif choice.place == "serial":
            yield from _serially(load, waiting, Seat(among_workers=True))
        else:
            workers = choice.workers if choice.place == "threads" else None
            backlog = Backlog(waiting)
            helpers = Helpers(load, backlog, workers, releases_gil, untimed)
            yield from _with_help(load, backlog, helpers)


def _serially(load: Workload, waiting: deque[int], seat: Seat) -> Iterator[Finished]:
    for index in draining(waiting):
        yield load.perform(index, seat)


def _with_help(load: Workload, backlog: Backlog, helpers: Helpers) -> Iterator[Finished]:
    try:
        with helpers.running():
            # A process hands back items that it has no time for, or whose results it cannot send.
            while backlog.unfinished():
                for finished in _serially(load, backlog.waiting, helpers.seat):
                    yield finished
                    yield from backlog.ready()
                yield from backlog.rest()
    except (KeyboardInterrupt, WorkerError):
        yield from backlog.salvage()
        raise
