"""Adds items to work queues, leases them to workers, and takes their results."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import tzinfo
from uuid import UUID

from hairspring_core import clock
from hairspring_core.messages.queues import AddedItem, Withholding
from hairspring_core.queues.items import Lease
from hairspring_core.runtime.service import Service
from hairspring_core.store.definitions.closures import closure_schedule
from hairspring_core.store.definitions.settings import applied_settings
from hairspring_core.store.queues import items, working
from hairspring_core.store.queues.items import ItemResult, ItemRow, StoredQueue
from hairspring_core.timing.closures import ClosureSchedule
from hairspring_core.values.times import parse_zone
from hairspring_services.gateway.web import Refusal

_POLL_SECONDS = 1.0


class Withheld(Exception):
    """The run that a claim names may take no item now."""

    def __init__(self, cause: Withholding) -> None:
        self.cause = cause


class WorkQueues:
    def __init__(self, service: Service) -> None:
        self._database, self._bus, self._health = service.database, service.bus, service.health
        self._waiters = defaultdict[int, asyncio.Lock](asyncio.Lock)
        self._arrival: asyncio.Event | None = None
        self._closures = ClosureSchedule.outdated()

    async def zone(self) -> tzinfo:
        return parse_zone((await applied_settings(self._database)).timezone)

    async def add(self, rows: list[ItemRow]) -> list[AddedItem]:
        ids = await working.add_items(self._database, rows)
        await self._bus.hint("queues")
        earlier: dict[UUID | None, working.KnownItem] = {}
        if taken := [row.identity for row, item_id in zip(rows, ids, strict=True) if item_id is None]:
            earlier = {found.identity: found for found in await working.items_by_identity(self._database, taken)}
        added = []
        for row, item_id in zip(rows, ids, strict=True):
            if item_id:
                added.append(AddedItem(str(item_id), duplicate=False))
            elif found := earlier.get(row.identity):
                added.append(AddedItem(str(found.id), row.request is None or row.request != found.request))
            else:
                raise Refusal(503, "Retention has just removed an item with one of these references. Ask again.")
        return added

    async def claim(
        self, queue: StoredQueue, count: int, wait: float, worker: str, run_id: int | None, is_gone: Callable[[], bool]
    ) -> Sequence[items.TakenItem]:
        """Of the workers that wait on a queue only the first looks for items, so an idle crowd costs as much as one."""

        async def take() -> Sequence[items.TakenItem]:
            if run_id is not None:
                await self._check_run(run_id)
            return await items.take(self._database, queue, count, run_id, worker, leased=True)

        if (rows := await take()) or not wait:
            return rows
        if self._arrival is None:
            self._arrival = asyncio.Event()
            await self._bus.on_hint("queues", self._announce)
        loop, waiters = asyncio.get_running_loop(), self._waiters[queue.id]
        deadline = loop.time() + wait
        try:
            async with asyncio.timeout_at(deadline):
                await waiters.acquire()
        except TimeoutError:
            return []
        try:
            # No timeout spans the taking: cut short, it would lease items to nobody.
            while not is_gone() and self._health.state == "serving":
                arrival = self._arrival
                if (rows := await take()) or (left := deadline - loop.time()) <= 0:
                    break
                with suppress(TimeoutError):
                    await asyncio.wait_for(arrival.wait(), min(_POLL_SECONDS, left))
            return rows
        finally:
            waiters.release()

    def _announce(self) -> None:
        assert self._arrival
        self._arrival.set()
        self._arrival = asyncio.Event()

    async def _check_run(self, run_id: int) -> None:
        run = await working.claiming_run(self._database, run_id)
        if run is None or run.is_test:
            why = "is a test" if run else "has ended, or never existed"
            raise Refusal(409, f"The run {run_id} {why}, so it can take no item.")
        if run.stopping:
            raise Withheld("stop")
        if run.calendar:
            self._closures = await closure_schedule(self._database, self._closures)
            if run.calendar in self._closures.at(clock.now()).closed_calendars:
                raise Withheld("calendar")

    async def retry(self, queue: StoredQueue, item_id: int | None) -> int:
        """Puts one failed item back in line, or all of them. Returns how many."""
        began, count = await working.current_time(self._database), 0
        while moved := await working.retry_items(self._database, queue.id, item_id, began):
            count += moved
            await self._bus.hint("queues")
        return count

    async def renew(self, queue: StoredQueue, leases: list[Lease]) -> list[Lease]:
        """Returns those that no longer hold."""
        renewed = await working.renew_items(self._database, queue.id, leases)
        states = await working.item_states(self._database, queue.id, leases)
        return [lease for lease in leases if lease.id not in renewed or lease not in states]

    async def complete(self, queue: StoredQueue, results: list[ItemResult]) -> list[Lease]:
        """Returns the leases whose results were refused. Repeating a result changes nothing, and is not refused."""
        await working.finish_items(self._database, queue.id, results)
        leases = [Lease(result.id, result.fence) for result in results]
        states = await working.item_states(self._database, queue.id, leases)
        return [lease for lease in leases if states.get(lease, "in_progress") == "in_progress"]
