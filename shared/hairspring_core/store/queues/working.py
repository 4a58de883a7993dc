"""Adding items through the API, and workers' leases on them."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from hairspring_core.queues.items import Lease
from hairspring_core.store.database import Database
from hairspring_core.store.queues.items import ItemResult, ItemRow

_RETRY_BATCH = 5000


class KnownItem(NamedTuple):
    identity: UUID
    id: int
    request: UUID | None


class ClaimingRun(NamedTuple):
    is_test: bool
    stopping: bool | None
    calendar: str | None


async def add_items(database: Database, rows: list[ItemRow]) -> list[int | None]:
    """The id given to each, or None for one whose identity is taken."""
    return await database.fetchval("select fn.add_items($1)", rows) or []


async def items_by_identity(database: Database, identities: list[UUID | None]) -> list[KnownItem]:
    query = "select identity, id, request from hairspring.items where identity = any($1)"
    return await database.rows(KnownItem, query, identities)


async def claiming_run(database: Database, run_id: int) -> ClaimingRun | None:
    query = """select is_test, (select true from hairspring.stops where run_id = r.id) as stopping,
                      (select calendar from hairspring.triggers where id = r.trigger_id)
               from hairspring.live_runs r where id = $1"""
    return await database.row(ClaimingRun, query, run_id)


async def current_time(database: Database) -> datetime:
    now: datetime = await database.fetchval("select now()")
    return now


async def retry_items(database: Database, queue_id: int, item_id: int | None, failed_before: datetime) -> int:
    """Makes a batch of failed items new again, and returns how many."""
    count: int = await database.fetchval(
        "select fn.retry_items($1, $2, $3, $4)", queue_id, item_id, failed_before, _RETRY_BATCH
    )
    return count


async def renew_items(database: Database, queue_id: int, leases: list[Lease]) -> set[int]:
    """Returns the ids of the items that were renewed."""
    held = [ItemResult.of(lease, "succeeded")._replace(queue_id=queue_id) for lease in leases]
    return set(await database.fetchval("select fn.renew_items($1)", held))


async def finish_items(database: Database, queue_id: int, results: list[ItemResult]) -> None:
    await database.execute("select fn.finish_items($1)", [result._replace(queue_id=queue_id) for result in results])


async def item_states(database: Database, queue_id: int, leases: list[Lease]) -> dict[Lease, str]:
    """These items' states, by their latest attempts."""
    query = "select id, fence, state::text from hairspring.items where id = any($1) and queue_id = $2"
    rows = await database.fetch(query, [lease.id for lease in leases], queue_id)
    return {Lease(row["id"], row["fence"]): row["state"] for row in rows}
