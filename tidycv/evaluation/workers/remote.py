"""A process that makes calls in turn, and answers over a pipe.

joblib's loky starts it, so it is not forked and does not run the user's script again. loky's
executors pass each message through two more threads, which a busy caller holds up for milliseconds.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tidycv.evaluation.workers.items import WAIT_SECONDS, never
from tidycv.evaluation.workers.parcel import pack
from tidycv.evaluation.workers.processes import ignore_ctrl_c

# What a call returned, or else what it raised.
_Answer = tuple[Any, BaseException | None]


def context() -> Any:
    """What makes such processes, and the locks that they can share."""
    from joblib.externals.loky.backend import get_context

    return get_context("loky")


class Remote:
    """Calls the methods of a copy of `servant`. Once it has ended, they raise EOFError or OSError.

    It ends with this object or this program, or when its patience runs out.
    """

    def __init__(self, servant: object, env: dict[str, str]) -> None:
        from multiprocessing.util import Finalize

        self._pipe, theirs = context().Pipe()
        self._process = context().Process(target=_serve, args=(servant, theirs), env=env)
        with theirs:
            self._process.start()
        self._unanswered = 0
        self._answer: _Answer = None, None
        # At exit, all are dismissed first. Each is then waited for before its locks are removed.
        Finalize(self, _dismiss, (self._pipe, self._process), exitpriority=1)
        Finalize(self, _see_out, (self._pipe, self._process), exitpriority=0)

    def call(
        self, method: Callable[..., Any], *args: object, patience: float | None = None
    ) -> None:
        """Send a call, after which the process waits for `patience` seconds, or else for ever.

        A large one blocks while the process is at work on another.
        """
        # A program may have asked to be ended by a write to a closed pipe.
        if not self._process.is_alive():
            raise EOFError
        self._pipe.send_bytes(pickle.dumps((method, args, patience), pickle.HIGHEST_PROTOCOL))
        self._unanswered += 1

    def catch_up(self, given_up: Callable[[], bool] = never) -> bool:
        """Wait for every answer, keeping the last. Say whether that came before `given_up`."""
        while self._unanswered and not given_up():
            if self._pipe.poll(WAIT_SECONDS / 10):
                self._answer = self._pipe.recv()
                self._unanswered -= 1
            elif not self._process.is_alive() and not self._pipe.poll():
                raise EOFError
        return not self._unanswered

    def result(self) -> Any:
        """What the last call returned or raised."""
        self.catch_up()
        (value, error), self._answer = self._answer, (None, None)
        if error is not None:
            raise error
        return value

    def kill(self) -> None:
        from joblib.externals.loky.backend.utils import kill_process_tree

        self._pipe.close()
        if self._process.is_alive():
            kill_process_tree(self._process)


def _dismiss(pipe: Any, process: Any) -> None:
    # To close the pipe is not enough: a forked child of this process may hold it too.
    with suppress(OSError), pipe:
        if process.is_alive():
            pipe.send(None)


def _see_out(pipe: Any, process: Any) -> None:
    _dismiss(pipe, process)
    process.join()


def _serve(servant: object, pipe: Any) -> None:
    from multiprocessing import active_children

    ignore_ctrl_c()
    patience = None
    with suppress(EOFError, OSError):
        while pipe.poll(patience) and (call := pipe.recv()):
            method, args, patience = call
            pipe.send_bytes(_answer(servant, method, args))
    # This process would wait for any idle workers that an estimator has left.
    for child in active_children():
        child.terminate()


def _answer(servant: object, method: Callable[..., Any], args: tuple[object, ...]) -> bytes:
    try:
        return pickle.dumps((method(servant, *args), None))
    except BaseException as error:
        return pack((None, error))
