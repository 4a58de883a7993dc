"""Long polls for tasks. A waiting one holds no database connection."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec import Raw
from prometheus_client import Counter

from hairspring_core.messages.tasks import Claim, ClaimedTask
from hairspring_core.runtime.service import Service
from hairspring_core.store.tasks import claims
from hairspring_core.values import data
from hairspring_services.gateway.tasks.ids import task_id

_POLL_SECONDS = 1.0  # backs up the hints, and keeps the worker counted as free
_STAND_BACK_SECONDS = 0.05
_CLAIMED = Counter("hairspring_tasks_claimed", "Tasks handed to workers.")


@dataclass(slots=True, eq=False)
class _Poll:
    worker: str
    ends_at: float
    woken: asyncio.Event = field(default_factory=asyncio.Event)


class Claims:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._polls: set[_Poll] = set()
        self._is_listening = False
        self._turns = asyncio.Semaphore(3)  # a hint wakes every poll, and the rest of the API needs connections too

    async def claim(self, claim: Claim, is_connected: Callable[[], bool]) -> list[ClaimedTask]:
        if not self._is_listening:
            self._is_listening = True
            await self._service.bus.on_hint("tasks", self._wake)
        if claim.unanswered:
            await claims.return_tasks(self._service.database, claim.worker, claim.unanswered)
        poll = _Poll(claim.worker, time.monotonic() + claim.wait)
        self._polls.add(poll)
        try:
            while True:
                async with self._turns:
                    if not poll.ends_at or not is_connected():
                        return []
                    poll.woken.clear()
                    tasks, stood_back = await self._take(claim)
                left = poll.ends_at - time.monotonic()
                if tasks or left <= 0 or self._service.health.state == "draining":
                    return tasks
                pause = min(left, _STAND_BACK_SECONDS if stood_back else _POLL_SECONDS)
                timer = asyncio.get_running_loop().call_later(pause, poll.woken.set)
                await poll.woken.wait()
                timer.cancel()
        finally:
            self._polls.discard(poll)

    async def leave(self, worker: str) -> None:
        """Ends the worker's polls here. One on another replica runs its course."""
        for poll in self._polls:
            if poll.worker == worker:
                poll.ends_at = 0.0
                poll.woken.set()
        await claims.mark_gone(self._service.database, worker)

    def _wake(self) -> None:
        for poll in self._polls:
            poll.woken.set()

    async def _take(self, claim: Claim) -> tuple[list[ClaimedTask], bool]:
        tasks, stood_back = await claims.claim_tasks(self._service.database, claim)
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
