"""The one shape of every background duty: a bounded pass, a pause that a hint can cut short, and a clean stop."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import structlog
from prometheus_client import Counter

from hairspring_core import clock
from hairspring_core.bus.link import BusError
from hairspring_core.store.database import UNAVAILABLE

_log = structlog.get_logger()
_FAILURES = Counter("hairspring_loop_failures", "Passes of a background duty that failed.", ["loop"])


_STALL_SECONDS = 3.0
_STREAK_SECONDS = 5.0  # a loop that starts afresh after each failure has good passes between them
_MENDED_SECONDS = 1.5


@dataclass(slots=True)
class Failing:
    loop: str
    error: Exception
    first_at: float
    last_at: float
    has_passed: bool = False  # since the last


running: set[Loop] = set()
_failing: dict[Loop, Failing] = {}


def stalled() -> Failing | None:
    """The loop of this process that has been failing for the longest, unless that is only for a moment."""
    now = time.monotonic()
    found = [
        each
        for each in _failing.values()
        if each.last_at - each.first_at >= _STALL_SECONDS
        and (not each.has_passed or now < each.last_at + _MENDED_SECONDS)
    ]
    return min(found, key=lambda each: each.first_at, default=None)


class Loop:
    """Calls `work` until stopped. It returns how many seconds may pass before the next call."""

    def __init__(self, name: str, work: Callable[[], Awaitable[float]]) -> None:
        self.name, self._work = name, work
        self._failures = _FAILURES.labels(name)  # exported from the start, so that the first failure shows as a rise
        self.woken = asyncio.Event()
        self._stopping = False
        self._task: asyncio.Task[None] | None = None

    def start(self) -> Loop:
        self._stopping = False
        self._task = asyncio.create_task(self._run(), name=self.name)
        running.add(self)
        return self

    def wake(self) -> None:
        self.woken.set()

    async def stop(self) -> None:
        """Lets the pass in hand finish."""
        self._stopping = True
        self.wake()
        if self._task:
            await self._task
        _failing.pop(self, None)
        running.discard(self)

    async def _run(self) -> None:
        failures = 0
        while not self._stopping:
            self.woken.clear()
            try:
                pause = await self._work()
                if failures:
                    _log.info("loop_recovered", loop=self.name)
                    _failing[self].has_passed = True
                failures = 0
            except Exception as error:
                failures += 1
                self._report(error, failures)
                await asyncio.sleep(min(1.0, 0.05 * failures**2))
                continue
            if pause <= 0:
                await asyncio.sleep(0)
                continue
            await clock.wait(self.woken, clock.now() + pause)

    def _report(self, error: Exception, failures: int) -> None:
        self._failures.inc()
        now, before = time.monotonic(), _failing.get(self)
        goes_on = before and (not before.has_passed or now < before.last_at + _STREAK_SECONDS)
        _failing[self] = Failing(self.name, error, before.first_at if before and goes_on else now, now)
        if failures % 30 != 1:
            return
        if isinstance(error, (*UNAVAILABLE, BusError)):
            _log.warning("loop_waiting", loop=self.name, cause=str(error) or type(error).__name__)
        else:
            _log.error("loop_failed", loop=self.name, exc_info=error)
