"""The SQL for queues and their items that more than one service needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from typing import Literal, NamedTuple
from uuid import UUID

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


class TakenItem(NamedTuple):
    id: int
    fence: int
    attempts: int
    reference: str | None
    data: bytes


class Holdings(NamedTuple):
    queue: StoredQueue
    leases: set[str]


@lru_cache(maxsize=256)
def _schema_of(spec: str) -> ItemSchema:
    return ItemSchema(data.decode_as(spec, Queue).schema)


async def find_queue(database: Database, name: str) -> StoredQueue | None:
    query = "select id, lease, spec from hairspring.queues where name = $1 and removed_at is null"
    return await database.row(StoredQueue, query, name)


async def take(
    database: Database, queue: StoredQueue, count: int, run_id: int | None, taker: str, *, leased: bool
) -> list[TakenItem]:
    return await database.rows(
        TakenItem,
        "select id, fence, attempts, reference, data from fn.take_items($1, $2, $3, $4, $5, $6)",
        *(queue.id, count, _TAKEN_BYTES, run_id, taker, queue.lease if leased else None),
    )


async def holdings(database: Database, name: str, run_id: int, step: str) -> Holdings | None:
    """The queue, and those of its items that a step holds. None if there is no such queue."""
    row = await database.fetchrow(
        """select id, lease, spec, array(
               select id || '.' || fence from hairspring.items
               where state = 'in_progress' and run_id = $2 and holder = $3 and due_at is null) as held
           from hairspring.queues where name = $1 and removed_at is null""",
        *(name, run_id, step),
    )
    return Holdings(StoredQueue(row["id"], row["lease"], row["spec"]), set(row["held"])) if row else None


async def held_items(database: Database, leases: Sequence[Lease]) -> list[TakenItem]:
    query = """select id, fence, attempts, reference, data from hairspring.items
               where (id, fence) in (select * from unnest($1::bigint[], $2::integer[]))"""
    return await database.rows(TakenItem, query, *zip(*leases, strict=True))


async def preview(database: Database, queue: StoredQueue, count: int) -> list[TakenItem]:
    """What `take` would give, without taking it."""
    query = """select id, fence + 1 as fence, attempts, reference, data from hairspring.items
               where queue_id = $1 and state = 'new' and priority >= 0 order by priority, id limit $2"""
    return await database.rows(TakenItem, query, queue.id, count)
