"""Workers, as their claims and heartbeats show them."""

from asyncpg import Record

from hairspring_core.messages.api import Page
from hairspring_core.messages.tasks import WorkerView
from hairspring_core.store.database import Database
from hairspring_services.gateway.views.paging import instant, paged

_PAGE = """
    with held as (select worker, count(*) from hairspring.tasks where expires_at is not null group by 1)
    select w.name, w.pool, w.tasks, w.seen_at, w.present_until > now() as present, coalesce(held.count, 0) as running
    from hairspring.workers w left join held on held.worker = w.name
    where ($1::text is null or w.name = $1) and ($2::text is null or w.pool = $2) and w.name > $3
    order by w.name limit $4"""


async def page(database: Database, name: str | None, pool: str | None, after: str, size: int) -> Page[WorkerView]:
    return paged(await database.fetch(_PAGE, name, pool, after, size + 1), size, "name", _view)


def _view(row: Record) -> WorkerView:
    return WorkerView(
        name=row["name"],
        pool=row["pool"],
        state="gone" if not row["present"] else "busy" if row["running"] else "idle",
        tasks=row["tasks"],
        running=row["running"],
        seen_at=instant(row["seen_at"]),
    )
