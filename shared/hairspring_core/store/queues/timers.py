"""What time does to work queues: deferrals and leases end, and SLAs come near."""

from datetime import timedelta
from typing import NamedTuple

from hairspring_core.store.database import Database


class ExpiredItems(NamedTuple):
    moved: int
    next_in: float | None
    has_queues: bool


class QueueWithSla(NamedTuple):
    id: int
    name: str
    sla: timedelta


class SlaRisk(NamedTuple):
    pace: float | None  # items a second
    at_risk: int | None


async def expire_items(database: Database, most: int) -> ExpiredItems:
    query = "select moved, next_in, exists (select from hairspring.queues) as has_queues from fn.expire_items($1)"
    return await database.one(ExpiredItems, query, most)


async def claim_forecast(database: Database) -> QueueWithSla | None:
    """The queue whose forecast is longest due, which is then not due again for a while."""
    return await database.row(
        QueueWithSla,
        """update hairspring.queues set forecast_at = now() + least(sla / 10, interval '1 minute')
           where id = (select id from hairspring.queues
                       where sla is not null and removed_at is null and forecast_at < now() - interval '1 second'
                         and alerted_at < now() - interval '1 hour'
                       order by forecast_at limit 1 for update skip locked)
           returning id, name, sla""",
    )


async def sla_risk(database: Database, queue: QueueWithSla) -> SlaRisk:
    return await database.one(SlaRisk, "select pace, at_risk from fn.forecast_queue($1, $2)", queue.id, queue.sla)


async def mark_alerted(database: Database, queue_id: int) -> bool:
    """False if it has been marked within the hour."""
    query = "update hairspring.queues set alerted_at = now() where id = $1 and alerted_at < now() - interval '1 hour'"
    return await database.execute(query, queue_id) == 1


async def fold_item_counts(database: Database) -> None:
    await database.execute("select fn.fold_item_counts()")
