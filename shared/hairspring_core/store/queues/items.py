"""The SQL for queues and their items that more than one service needs."""

from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from typing import Literal, NamedTuple
from uuid import UUID

import msgspec
from asyncpg import Record

from hairspring_core.definitions.item_schema import ItemSchema
from hairspring_core.definitions.queues import Queue
from hairspring_core.gates.dedupe import fingerprint
from hairspring_core.queues.items import CheckedItem, Lease
from hairspring_core.store.database import Database
from hairspring_core.values import data, limits

_TAKEN_BYTES = 2 * limits.VALUE_BYTES

type Verdict = Literal["succeeded", "failed", "rejected", "returned"]


class ItemRow(NamedTuple):
    """fn.new_item."""

    run_id: int | None
    queue_id: int
    identity: UUID | None
    request: UUID | None
    reference: str | None
    priority: int
    defer_until: float | None
    data: bytes


class ItemResult(NamedTuple):
    """fn.item_result."""

    run_id: int | None
    queue_id: int | None
    id: int
    fence: int
    verdict: Verdict
    error: str | None
    output: bytes | None

    @classmethod
    def of(cls, lease: Lease, verdict: Verdict, error: str | None = None, output: bytes | None = None) -> ItemResult:
        return cls(None, None, *lease, verdict, error and data.excerpt(error, 2000), output)


@dataclass(frozen=True, slots=True)
class StoredQueue:
    id: int
    lease: timedelta
    spec: str

    @property
    def schema(self) -> ItemSchema:
        return _schema_of(self.spec)

    def identity(self, *parts: str) -> UUID:
        return UUID(bytes=fingerprint(str(self.id), *parts))

    def row(self, item: CheckedItem, *, request: str | None = None, run_id: int | None = None) -> ItemRow:
        """`request` names this one addition, so that repeating it adds nothing."""
        asked = None if request is None else self.identity("request", request)
        identity = asked if item.reference is None else self.identity("reference", item.reference)
        return ItemRow(run_id, self.id, identity, asked, *item)


@lru_cache(maxsize=256)
def _schema_of(spec: str) -> ItemSchema:
    return ItemSchema(msgspec.json.decode(spec, type=Queue).schema)


async def find_queue(database: Database, name: str) -> StoredQueue | None:
    query = "select id, lease, spec from hairspring.queues where name = $1 and removed_at is null"
    row = await database.fetchrow(query, name)
    return StoredQueue(*row) if row else None


async def take(
    database: Database, queue: StoredQueue, count: int, run_id: int | None, taker: str, *, leased: bool
) -> list[Record]:
    return await database.fetch(
        "select id, fence, attempts, reference, data from fn.take_items($1, $2, $3, $4, $5, $6)",
        *(queue.id, count, _TAKEN_BYTES, run_id, taker, queue.lease if leased else None),
    )
