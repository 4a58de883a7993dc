"""Background work that replicas share by leases in PostgreSQL.

Each piece runs in a task of its own, so that none waits for another, and its lease is renewed while it runs. A piece
that raises is left alone until its lease lapses, and any replica then takes it up again. So a piece may be cut short
at any point, and its writes must be refused once it has lost its lease.
"""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

import structlog

from hairspring_core.runtime.loops import Loop
from hairspring_core.store.database import UNAVAILABLE
from hairspring_core.store.leases import RENEW_SECONDS

_log = structlog.get_logger()


class Claimed[Lease](NamedTuple):
    leases: Sequence[Lease]
    pause: float  # seconds until the next claim, unless a piece ends or a hint comes first
    least_pause: float = 0.0  # which nothing cuts short, so that a backlog is claimed many to a statement


class LeasedWork[Lease](Protocol):
    async def claim(self, held: Sequence[Lease], /) -> Claimed[Lease]:
        """Leases what is due, as far as there is room beside `held`."""

    async def run(self, lease: Lease, /) -> None:
        """Does one piece, and stores its outcome, which ends the lease."""

    async def renew(self, leases: Sequence[Lease], /) -> None: ...

    async def release(self, leases: Sequence[Lease], /) -> None:
        """Hands back pieces that were cut short, so that they are due at once."""

    def log_fields(self, lease: Lease, /) -> Mapping[str, object]: ...


class LeaseRunner[Lease]:
    """For the kind `poll`, its loops are `polls` and `poll_leases`, and it logs `poll_waiting` and `poll_crashed`."""

    def __init__(self, kind: str, work: LeasedWork[Lease]) -> None:
        self._kind, self._work = kind, work
        self._running: dict[asyncio.Task[None], Lease] = {}
        self._claiming, self._renewing = Loop(f"{kind}s", self._claim), Loop(f"{kind}_leases", self._renew)

    def __len__(self) -> int:
        return len(self._running)

    def start(self) -> None:
        self._claiming.start()
        self._renewing.start()

    def wake(self) -> None:
        self._claiming.wake()

    async def stop(self, grace: float = 0.0) -> None:
        """Hands back what has not ended within `grace` seconds."""
        await self._claiming.stop()
        if grace and self._running:
            await asyncio.wait(list(self._running), timeout=grace)
        await self._renewing.stop()
        await self.cancel(lambda _: True)

    async def cancel(self, chosen: Callable[[Lease], bool]) -> None:
        """Cuts the chosen pieces short, and hands them back."""
        if cancelled := {task: lease for task, lease in self._running.items() if chosen(lease) and task.cancel()}:
            await asyncio.wait(cancelled)
            await self._work.release(list(cancelled.values()))

    async def _claim(self) -> float:
        leases, pause, least_pause = await self._work.claim(list(self._running.values()))
        for lease in leases:
            task = asyncio.create_task(self._run(lease))
            self._running[task] = lease
            task.add_done_callback(self._ended)
        if least_pause:
            await asyncio.sleep(least_pause)
        return pause

    async def _run(self, lease: Lease) -> None:
        try:
            await self._work.run(lease)
        except UNAVAILABLE as error:
            cause = str(error) or type(error).__name__
            _log.warning(f"{self._kind}_waiting", cause=cause, **self._work.log_fields(lease))
        except Exception as error:
            _log.error(f"{self._kind}_crashed", exc_info=error, **self._work.log_fields(lease))

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._running[task]
        self.wake()

    async def _renew(self) -> float:
        if self._running:
            await self._work.renew(list(self._running.values()))
        return RENEW_SECONDS


class Backoffs[Key]:
    """What this replica leaves out of its claims for a while. Other replicas may still take it."""

    def __init__(self) -> None:
        self._until: dict[Key, float] = {}

    def add(self, key: Key, seconds: float) -> None:
        self._until[key] = time.monotonic() + seconds

    def current(self) -> list[Key]:
        now = time.monotonic()
        self._until = {key: until for key, until in self._until.items() if until > now}
        return list(self._until)
