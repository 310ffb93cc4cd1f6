"""One item of work, done in the same way wherever it runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

from attrs import define, field, frozen

from tidycv.evaluation.workers.settings import Settings
from tidycv.notes import Note, collecting

# On Windows, Ctrl-C is noticed only between waits.
WAIT_SECONDS = 0.1


def never() -> bool:
    return False


@define
class Seat:
    """Where an item runs. Work that it dispatches in turn stays serial if other workers are busy.

    `spread` records that such inner work did use other cores.
    """

    among_workers: bool
    spread: bool = False


_seat: ContextVar[Seat | None] = ContextVar("tidycv_seat", default=None)


def current_seat() -> Seat | None:
    """The seat of the item that is running, or None outside any."""
    return _seat.get()


@frozen(eq=False)
class Finished:
    """An item's value or error, and the notes that it did not collect itself."""

    index: int
    value: Any
    error: Exception | None
    notes: list[Note]


@frozen(eq=False)
class Workload:
    """All that a worker needs, so that a position is enough to name an item."""

    work: Callable[[Any, Any], Any]
    common: Any
    items: Sequence[Any]
    settings: Settings = field(factory=Settings.here)

    def perform(self, index: int, seat: Seat) -> Finished:
        token = _seat.set(seat)
        try:
            with collecting() as notes:
                return Finished(index, self.work(self.common, self.items[index]), None, notes)
        except Exception as error:
            return Finished(index, None, error, notes)
        finally:
            _seat.reset(token)
