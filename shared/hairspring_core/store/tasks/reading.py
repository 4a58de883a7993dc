"""Workers, for showing."""

from datetime import datetime

from msgspec import Struct

from hairspring_core.store.database import Database


class WorkerRow(Struct, gc=False):
    name: str
    pool: str
    tasks: list[str]
    seen_at: datetime
    present: bool
    running: int


_PAGE = """
    with held as (select worker, count(*) from hairspring.tasks where expires_at is not null group by 1)
    select w.name, w.pool, w.tasks, w.seen_at, w.present_until > now() as present, coalesce(held.count, 0) as running
    from hairspring.workers w left join held on held.worker = w.name
    where ($1::text is null or w.name = $1) and ($2::text is null or w.pool = $2) and w.name > $3
    order by w.name limit $4"""


async def workers(database: Database, *, name: str | None, pool: str | None, after: str, most: int) -> list[WorkerRow]:
    return await database.rows(WorkerRow, _PAGE, name, pool, after, most)
