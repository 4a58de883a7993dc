"""How things stand, and have stood."""

from asyncpg import Record

from hairspring_core.bus import lag
from hairspring_core.bus.bus import Bus
from hairspring_core.messages.overview import PERIODS, SERVICES, LimitUse, Overview, Replica, Sample, ServiceView
from hairspring_core.runtime.presence import BEAT_SECONDS
from hairspring_core.store.database import Database
from hairspring_services.gateway.views.paging import instant

_SAMPLES = f"""
    select {", ".join(Sample.__struct_fields__)} from hairspring.samples
    where step = $1 and at > now() - $2 * interval '1 second' order by at"""
_REPLICAS = """
    select *, seen_at < now() - $1 * interval '1 second' as lost from hairspring.replicas order by lost, address"""


async def overview(database: Database, bus: Bus, period: str) -> Overview:
    length, step = PERIODS[period]
    now, unfinished = await database.fetchrow("select now(), runs from fn.unfinished")  # type: ignore[misc]
    limits = [LimitUse(*row) for row in await database.fetch("select name, most, used from fn.limit_usage")]
    samples = [Sample(instant(row[0]), *row[1:]) for row in await database.fetch(_SAMPLES, step, length)]
    behind = await lag.measure(database, bus)
    return Overview(instant(now), unfinished, behind.unread, behind.seconds, limits, length, step, samples)


async def services(database: Database) -> list[ServiceView]:
    rows = await database.fetch(_REPLICAS, 3 * BEAT_SECONDS)
    return [_service(name, [_replica(row) for row in rows if row["service"] == name]) for name in SERVICES]


def _replica(row: Record) -> Replica:
    return Replica(
        address=row["address"],
        state="lost" if row["lost"] else "degraded" if row["fault"] else "up",
        fault=row["fault"],
        version=row["version"],
        started_at=instant(row["started_at"]),
        seen_at=instant(row["seen_at"]),
    )


def _service(name: str, replicas: list[Replica]) -> ServiceView:
    states = {replica.state for replica in replicas}
    return ServiceView(name, "up" if "up" in states else "degraded" if "degraded" in states else "down", replicas)
