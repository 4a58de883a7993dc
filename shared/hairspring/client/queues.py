"""Work queues and workers."""

from collections.abc import AsyncIterator, Iterable, Mapping
from datetime import datetime
from typing import Any
from uuid import uuid4

from hairspring import types
from hairspring._values import encode
from hairspring.client.base import Base


class Queues(Base):
    def workers(self, *, pool: str | None = None, limit: int | None = None) -> AsyncIterator[types.WorkerView]:
        return self._items(types.WorkerView, "workers", limit=limit, pool=pool)

    async def worker(self, name: str) -> types.WorkerView:
        return await self._json(types.WorkerView, "GET", "workers", name)

    def queues(self, *, limit: int | None = None) -> AsyncIterator[types.QueueView]:
        return self._items(types.QueueView, "queues", limit=limit)

    async def queue(self, name: str) -> types.QueueView:
        return await self._json(types.QueueView, "GET", "queues", name)

    def items(
        self, queue: str, *, state: str | None = None, reference: str | None = None, limit: int | None = None
    ) -> AsyncIterator[types.ItemView]:
        """Oldest first."""
        return self._items(types.ItemView, "queues", queue, "items", limit=limit, state=state, reference=reference)

    async def item(self, queue: str, id: str) -> types.ItemView:
        return await self._json(types.ItemView, "GET", "queues", queue, "items", id)

    async def add_item(
        self,
        queue: str,
        data: Any,
        *,
        reference: str | None = None,
        priority: str | None = None,
        defer_until: datetime | str | None = None,
    ) -> types.AddedItem:
        """Its `id`, and whether it is a `duplicate`: the queue had that reference, and nothing was added."""
        body = encode({"data": data, "reference": reference, "priority": priority, "defer_until": defer_until})
        return await self._json(types.AddedItem, "POST", "queues", queue, "items", body=body, key=str(uuid4()))

    async def add_items(self, queue: str, items: Iterable[Any]) -> list[types.AddedItem]:
        """Each is a mapping of `add_item`'s arguments. If one is faulty, none is added."""
        reply = await self._call("POST", "queues", queue, "items", body=encode(list(items)), key=str(uuid4()))
        return list(reply["items"])

    async def retry_item(self, queue: str, id: str) -> types.ItemView:
        """Makes a failed item new again, and returns it."""
        return await self._json(types.ItemView, "POST", "queues", queue, "items", id, "retry", once=True)

    async def retry_items(self, queue: str) -> int:
        """The same for all of the queue's failed items. Returns how many."""
        return int((await self._call("POST", "queues", queue, "retry", once=True))["count"])

    async def claim_items(
        self, queue: str, worker: str, *, max: int = 1, wait: float = 0, run_id: str | None = None
    ) -> list[types.ClaimedItem]:
        """Leases up to `max` items, waiting up to `wait` seconds for the first."""
        body = encode({"worker": worker, "max": max, "wait": wait, "run_id": run_id})
        return list((await self._call("POST", "queues", queue, "claim", body=body, once=True))["items"])

    async def renew_items(self, queue: str, ids: Iterable[str]) -> list[str]:
        """Renews the leases of claimed items, and returns the ids that have lost theirs."""
        return list((await self._call("POST", "queues", queue, "heartbeat", body=encode({"ids": [*ids]})))["refused"])

    async def complete_items(self, queue: str, results: Iterable[Mapping[str, Any]]) -> list[str]:
        """Each has a claimed item's `id`, and `output` or `error`. Returns the ids that came too late."""
        body = encode({"results": list(results)})
        return list((await self._call("POST", "queues", queue, "complete", body=body))["refused"])
