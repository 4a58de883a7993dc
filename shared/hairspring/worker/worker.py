"""The worker that users build."""

import asyncio
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hairspring.worker.calling import Function, awaitable
from hairspring.worker.link import Link
from hairspring.worker.shift import Shift
from hairspring_core.definitions.fields import check_name
from hairspring_core.definitions.steps.task import DEFAULT_POOL
from hairspring_core.messages.tasks import LEASE_SECONDS, Claim

_WAIT_SECONDS = 5
_signalled: set[Shift] = set()  # a signal has one handler, which all the workers of a process share


class Worker:
    """Serves tasks for the gateway at `url`, else HAIRSPRING_URL, else a local `hairspring up`.

    `lease` is the seconds of silence after which its tasks are retried, and `grace` those that they get at shutdown.
    """

    def __init__(
        self,
        name: str | None = None,
        pool: str = DEFAULT_POOL,
        concurrency: int = 10,
        *,
        url: str | None = None,
        token: str | None = None,
        lease: float = LEASE_SECONDS,
        grace: float = 25,
    ) -> None:
        self.name = f"{socket.gethostname()}-{os.getpid()}" if name is None else name
        check_name(self.name)
        check_name(pool)
        if concurrency < 1:
            raise ValueError("concurrency must be at least 1")
        self.pool, self.concurrency = pool, concurrency
        self._url, self._token, self._lease, self._grace = url, token, lease, grace
        self._functions: dict[str, Function] = {}
        self._shift: Shift | None = None

    def task[F: Function](self, name: str) -> Callable[[F], F]:
        """Has the decorated function serve tasks of this name. A plain function runs on a thread."""
        if not isinstance(name, str):
            raise TypeError('give the task a name: @worker.task("resize")')
        check_name(name)

        def register(function: F) -> F:
            if name in self._functions:
                raise ValueError(f"the task {name!r} has a function already")
            self._functions[name] = awaitable(function)
            return function

        return register

    async def run(self) -> None:
        """Serves until SIGTERM, Ctrl-C or `stop`. Raises HairspringError if the gateway refuses it."""
        if not self._functions:
            raise ValueError('the worker has no task; add one with @worker.task("name")')
        claim = Claim(self.name, list(self._functions), self.pool, wait=_WAIT_SECONDS, lease=self._lease)
        self._shift = Shift(Link(self.name, self._url, self._token), claim, self._functions, self.concurrency)
        with _stopped_by_signals(self._shift):
            await self._shift.run(self._grace)

    def stop(self) -> None:
        """Takes no more tasks, and has `run` return once those in hand are done. A second call abandons them."""
        if self._shift:
            self._shift.stop()


def _stop_all() -> None:
    for shift in _signalled:
        shift.stop()


@contextmanager
def _stopped_by_signals(shift: Shift) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread() or os.name != "posix":
        yield
        return
    loop, numbers = asyncio.get_running_loop(), (signal.SIGTERM, signal.SIGINT)
    _signalled.add(shift)
    for number in numbers:
        loop.add_signal_handler(number, _stop_all)
    try:
        yield
    finally:
        _signalled.discard(shift)
        for number in () if _signalled else numbers:
            loop.remove_signal_handler(number)
