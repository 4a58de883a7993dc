"""How things stand, and have stood."""

from hairspring_core.bus import lag
from hairspring_core.bus.bus import Bus
from hairspring_core.messages.api import Incident, Page
from hairspring_core.messages.overview import PERIODS, SERVICES, Overview, Replica, Sample, ServiceView
from hairspring_core.runtime.presence import LOST_SECONDS
from hairspring_core.store.database import Database
from hairspring_core.store.monitoring.reading import (
    ReplicaRow,
    known_replicas,
    limit_usage,
    newest_incidents,
    recent_samples,
    unfinished_runs,
)
from hairspring_services.gateway.views.paging import instant, paged


async def overview(database: Database, bus: Bus, period: str) -> Overview:
    length, step = PERIODS[period]
    now, unfinished = await unfinished_runs(database)
    limits = await limit_usage(database)
    samples = [Sample(instant(row.at), *row[1:]) for row in await recent_samples(database, step, length)]
    behind = await lag.measure(database, bus)
    return Overview(instant(now), unfinished, behind.unread, behind.seconds, limits, length, step, samples)


async def services(database: Database) -> list[ServiceView]:
    rows = await known_replicas(database, LOST_SECONDS)
    return [_service(name, [_replica(row) for row in rows if row.service == name]) for name in SERVICES]


def _replica(row: ReplicaRow) -> Replica:
    return Replica(
        address=row.address,
        state="lost" if row.lost else "degraded" if row.fault else "up",
        fault=row.fault,
        version=row.version,
        started_at=instant(row.started_at),
        seen_at=instant(row.seen_at),
    )


def _service(name: str, replicas: list[Replica]) -> ServiceView:
    states = {replica.state for replica in replicas}
    return ServiceView(name, "up" if "up" in states else "degraded" if "degraded" in states else "down", replicas)


async def incidents(database: Database, before: int, size: int, trigger_id: int | None = None) -> Page[Incident]:
    rows = await newest_incidents(database, before, size + 1, trigger_id)
    return paged(rows, size, "id", lambda row: Incident(row.kind, row.trigger, row.detail, instant(row.raised_at)))
