"""Queues and their items."""

from typing import Any
from uuid import UUID

from msgspec import Raw

from hairspring_core.definitions.queues import PRIORITIES
from hairspring_core.messages.api import Page
from hairspring_core.messages.queues import ITEM_STATES, Forecast, ItemView, QueueView
from hairspring_core.store.database import Database
from hairspring_core.store.queues import reading
from hairspring_core.store.queues.reading import QueueRow, StoredItem
from hairspring_core.values import data
from hairspring_services.gateway.views.paging import instant, paged

_LISTED_BYTES = 32 * 1024


async def queues(database: Database, name: str | None, after: str | None, size: int) -> Page[QueueView]:
    return paged(await reading.queues(database, name, after or "", size + 1), size, "name", _queue)


def _queue(row: QueueRow) -> QueueView:
    forecast = None
    if row.pace is not None:
        clears_at = instant(row.clears_at) if row.clears_at else None
        forecast = Forecast(round(60 * row.pace, 2), clears_at, row.at_risk, row.overdue)
    counts = dict.fromkeys(ITEM_STATES, 0) | data.decode(row.counts)
    return QueueView(row.name, counts, forecast, data.decode(row.spec))


async def items(database: Database, queue_id: int, state: str | None, after: int, size: int) -> Page[ItemView]:
    rows = await reading.items(database, queue_id, state=state, after=after, most=size + 1, largest=_LISTED_BYTES)
    return paged(rows, size, "id", _item)


async def item(database: Database, queue_id: int, item_id: int | None, identity: UUID | None) -> ItemView | None:
    row = await reading.item(database, queue_id, item_id, identity)
    return _item(row) if row else None


def _json(stored: bytes | None) -> Any:
    return stored and Raw(stored)


def _item(row: StoredItem) -> ItemView:
    return ItemView(
        id=str(row.id),
        state=row.state,
        reference=row.reference,
        priority=PRIORITIES[row.priority],
        attempts=row.attempts,
        data=_json(row.data),
        output=_json(row.output),
        error=row.error,
        run_id=str(row.run_id) if row.run_id else None,
        taken_by=row.holder,
        defer_until=instant(row.due_at) if row.state == "deferred" and row.due_at else None,
        created_at=instant(row.created_at),
        finished_at=instant(row.finished_at) if row.finished_at else None,
    )
