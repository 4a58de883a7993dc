"""Adds items to work queues, leases them to workers, and takes their results."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import tzinfo

from asyncpg import Record

from hairspring_core.messages.queues import AddedItem, Withholding
from hairspring_core.queues.items import Lease
from hairspring_core.runtime.service import Service
from hairspring_core.store.definitions.closures import closure_schedule
from hairspring_core.store.definitions.settings import applied_settings
from hairspring_core.store.queues import items
from hairspring_core.store.queues.items import ItemResult, ItemRow, StoredQueue
from hairspring_core.timing.closures import ClosureSchedule
from hairspring_core.values.times import parse_zone
from hairspring_services.gateway.web import Refusal

_POLL_SECONDS = 1.0
_RETRY_BATCH = 5000
_RUN = """select is_test, (select true from hairspring.stops where run_id = r.id) as stopping,
                 (select calendar from hairspring.triggers where id = r.trigger_id)
          from hairspring.live_runs r where id = $1"""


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
        ids = await self._database.fetchval("select fn.add_items($1)", rows) or []
        await self._bus.hint("queues")
        earlier = {}
        if taken := [row.identity for row, item_id in zip(rows, ids, strict=True) if item_id is None]:
            query = "select identity, id, request from hairspring.items where identity = any($1)"
            earlier = {found["identity"]: found for found in await self._database.fetch(query, taken)}
        added = []
        for row, item_id in zip(rows, ids, strict=True):
            if item_id:
                added.append(AddedItem(str(item_id), duplicate=False))
            elif found := earlier.get(row.identity):
                added.append(AddedItem(str(found["id"]), row.request is None or row.request != found["request"]))
            else:
                raise Refusal(503, "Retention has just removed an item with one of these references. Ask again.")
        return added

    async def claim(
        self, queue: StoredQueue, count: int, wait: float, worker: str, run_id: int | None, is_gone: Callable[[], bool]
    ) -> Sequence[Record]:
        """Of the workers that wait on a queue only the first looks for items, so an idle crowd costs as much as one."""

        async def take() -> Sequence[Record]:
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
        run = await self._database.fetchrow(_RUN, run_id)
        if run is None or run["is_test"]:
            why = "is a test" if run else "has ended, or never existed"
            raise Refusal(409, f"The run {run_id} {why}, so it can take no item.")
        if run["stopping"]:
            raise Withheld("stop")
        if run["calendar"]:
            self._closures = await closure_schedule(self._database, self._closures)
            if run["calendar"] in self._closures.at(time.time()).closed_calendars:
                raise Withheld("calendar")

    async def retry(self, queue: StoredQueue, item_id: int | None) -> int:
        """Puts one failed item back in line, or all of them. Returns how many."""
        began, count = await self._database.fetchval("select now()"), 0
        query = "select fn.retry_items($1, $2, $3, $4)"
        while moved := await self._database.fetchval(query, queue.id, item_id, began, _RETRY_BATCH):
            count += moved
            await self._bus.hint("queues")
        return count

    async def renew(self, queue: StoredQueue, leases: list[Lease]) -> list[Lease]:
        """Returns those that no longer hold."""
        held = [ItemResult.of(lease, "succeeded")._replace(queue_id=queue.id) for lease in leases]
        renewed = set(await self._database.fetchval("select fn.renew_items($1)", held))
        standing = await self._standing(queue, leases)
        return [lease for lease in leases if lease.id not in renewed or lease not in standing]

    async def complete(self, queue: StoredQueue, results: list[ItemResult]) -> list[Lease]:
        """Returns the leases whose results were refused. Repeating a result changes nothing, and is not refused."""
        results = [result._replace(queue_id=queue.id) for result in results]
        await self._database.execute("select fn.finish_items($1)", results)
        leases = [Lease(result.id, result.fence) for result in results]
        standing = await self._standing(queue, leases)
        return [lease for lease in leases if standing.get(lease, "in_progress") == "in_progress"]

    async def _standing(self, queue: StoredQueue, leases: list[Lease]) -> dict[Lease, str]:
        """These items' states, by their latest attempts."""
        query = "select id, fence, state::text from hairspring.items where id = any($1) and queue_id = $2"
        rows = await self._database.fetch(query, [lease.id for lease in leases], queue.id)
        return {Lease(row["id"], row["fence"]): row["state"] for row in rows}
