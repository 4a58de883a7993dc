"""Long polls for tasks. A waiting one holds no database connection, and makes no query of its own.

A hint wakes one poll of each set that could take the same tasks. That one wakes the next if it may have left some.
Polls that look at the same time share one statement.
"""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter

from msgspec import Raw
from prometheus_client import Counter

from hairspring._batcher import Batcher
from hairspring_core.messages.tasks import Claim, ClaimedTask
from hairspring_core.runtime.service import Service
from hairspring_core.store.tasks import claims
from hairspring_core.values import data, limits
from hairspring_services.gateway.tasks.ids import task_id

_ROUND_SECONDS = 1.5  # backs up the hints, and keeps waiting workers counted as free
_CLAIMS_AT_ONCE = 32
_STAND_BACK_SECONDS = 0.05
_CLAIMED = Counter("hairspring_tasks_claimed", "Tasks handed to workers.")


type _Kind = tuple[str, frozenset[str]]  # a pool, and the names of tasks


@dataclass(slots=True, eq=False)
class _Poll:
    worker: str
    room: int
    ends_at: float
    is_connected: Callable[[], bool]
    named_at: float = 0.0
    woken: asyncio.Event = field(default_factory=asyncio.Event)


class Claims:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._polls: dict[_Kind, dict[_Poll, None]] = {}
        self._is_listening = False
        self._claims = Batcher(self._claim_together, _CLAIMS_AT_ONCE)

    async def claim(self, claim: Claim, is_connected: Callable[[], bool]) -> list[ClaimedTask]:
        if not self._is_listening:
            self._is_listening = True
            await self._service.bus.on_hint("tasks", self._wake)
        if claim.unanswered:
            await claims.return_tasks(self._service.database, claim.worker, claim.unanswered)
        poll, kind = (
            _Poll(claim.worker, claim.max, time.monotonic() + claim.wait, is_connected),
            (claim.pool, frozenset(claim.tasks)),
        )
        self._polls.setdefault(kind, {})[poll] = None
        tasks: list[ClaimedTask] = []
        try:
            while True:
                if not poll.ends_at or not is_connected():
                    return []
                poll.woken.clear()
                tasks, stood_back = await self._take(claim)
                left = poll.ends_at - time.monotonic()
                if tasks or left <= 0 or self._service.health.state == "draining":
                    return tasks
                pause = min(left, _STAND_BACK_SECONDS if stood_back else left)
                timer = asyncio.get_running_loop().call_later(pause, poll.woken.set)
                await poll.woken.wait()
                timer.cancel()
        finally:
            del self._polls[kind][poll]
            if not self._polls[kind]:
                del self._polls[kind]
            elif (
                poll.woken.is_set()
                or len(tasks) == claim.max
                or sum(len(task.input) for task in tasks) >= limits.VALUE_BYTES
            ):
                self._wake_one(kind)

    async def look_after(self) -> float:
        """A round of the duty that stands in for the waiting polls' own queries."""
        self._wake()
        if workers := {poll.worker for poll in chain(*self._polls.values()) if poll.ends_at and poll.is_connected()}:
            await claims.mark_waiting(self._service.database, sorted(workers))
        return _ROUND_SECONDS

    def end_all(self) -> None:
        for poll in chain(*self._polls.values()):
            poll.ends_at = 0.0
            poll.woken.set()

    async def leave(self, worker: str) -> None:
        """Ends the worker's polls here. One on another replica runs its course."""
        for poll in chain(*self._polls.values()):
            if poll.worker == worker:
                poll.ends_at = 0.0
                poll.woken.set()
        await claims.mark_gone(self._service.database, worker)

    def _wake(self) -> None:
        for kind in self._polls:
            self._wake_one(kind)

    def _wake_one(self, kind: _Kind) -> None:
        """The one with most room, since it needs the fewest claims; and of those, the one that has waited longest."""
        max(self._polls[kind], key=attrgetter("room")).woken.set()

    def _wake_named(self, workers: set[str]) -> None:
        """Not more often than a poll that stands back looks, or workers that can take none of them would wake each other."""
        now = time.monotonic()
        for poll in chain(*self._polls.values()):
            if poll.worker in workers and now >= poll.named_at + _STAND_BACK_SECONDS:
                poll.named_at = now
                poll.woken.set()

    async def _claim_together(self, asked: list[Claim]) -> dict[int, claims.ClaimResult]:
        asked.sort(key=attrgetter("worker"))  # the order in which every gateway locks their rows
        return dict(zip(map(id, asked), await claims.claim_tasks(self._service.database, asked), strict=True))

    async def _take(self, claim: Claim) -> tuple[list[ClaimedTask], bool]:
        tasks, stood_back, awaited = (await self._claims.submit(claim))[id(claim)]
        if named := set(awaited) - {claim.worker}:
            self._wake_named(named)
        _CLAIMED.inc(len(tasks))
        return [
            ClaimedTask(
                task_id(task.run_id, task.attempt_id),
                task.name,
                Raw(task.input),
                str(task.run_id),
                task.idempotency_key,
                task.timeout,
                data.decode(task.trace) if task.trace else None,
            )
            for task in tasks
        ], stood_back
