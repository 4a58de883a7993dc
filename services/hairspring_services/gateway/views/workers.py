"""Workers, as their claims and heartbeats show them."""

from hairspring_core.messages.api import Page
from hairspring_core.messages.tasks import WorkerView
from hairspring_core.store.database import Database
from hairspring_core.store.tasks.reading import WorkerRow, workers
from hairspring_services.gateway.views.paging import instant, paged


async def page(database: Database, name: str | None, pool: str | None, after: str, size: int) -> Page[WorkerView]:
    return paged(await workers(database, name=name, pool=pool, after=after, most=size + 1), size, "name", _view)


def _view(row: WorkerRow) -> WorkerView:
    return WorkerView(
        name=row.name,
        pool=row.pool,
        state="gone" if not row.present else "busy" if row.running else "idle",
        tasks=row.tasks,
        running=row.running,
        seen_at=instant(row.seen_at),
    )
