"""Samples, replicas, use of the shared limits and incidents, for showing."""

from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from hairspring_core.messages.overview import LimitUse
from hairspring_core.store.database import Database


class SampleRow(NamedTuple):
    at: datetime
    seconds: float
    events: int
    fired: int
    succeeded: int
    failed: int
    stopped: int
    expired: int
    skipped: int
    unfinished: int
    unread: int
    lag: float
    concurrency_used: float | None
    rate_used: float | None


class ReplicaRow(Struct, gc=False):
    service: str
    address: str
    version: str
    started_at: datetime
    seen_at: datetime
    fault: str | None
    lost: bool


class Unfinished(NamedTuple):
    now: datetime
    runs: int


class IncidentRow(Struct, gc=False):
    id: int
    kind: str
    trigger: str | None
    detail: str
    raised_at: datetime


_SAMPLES = f"""
    select {", ".join(SampleRow._fields)} from hairspring.samples
    where step = $1 and at > now() - $2 * interval '1 second' order by at"""
_REPLICAS = """
    select service, address, version, started_at, seen_at, fault, seen_at < now() - $1 * interval '1 second' as lost
    from hairspring.replicas order by lost, address"""
_INCIDENTS = """
    select id, kind, (select name from hairspring.triggers where id = i.trigger_id) as trigger, detail, raised_at
    from hairspring.incidents i where id < $1 and ($3::integer is null or trigger_id = $3) order by id desc limit $2"""


async def unfinished_runs(database: Database) -> Unfinished:
    return await database.one(Unfinished, "select now(), runs from fn.unfinished")


async def limit_usage(database: Database) -> list[LimitUse]:
    return await database.rows(LimitUse, "select name, most as limit, used from fn.limit_usage")


async def recent_samples(database: Database, step: int, seconds: int) -> list[SampleRow]:
    return await database.rows(SampleRow, _SAMPLES, step, seconds)


async def known_replicas(database: Database, lost_after: float) -> list[ReplicaRow]:
    return await database.rows(ReplicaRow, _REPLICAS, lost_after)


async def newest_incidents(database: Database, before: int, most: int, trigger_id: int | None) -> list[IncidentRow]:
    return await database.rows(IncidentRow, _INCIDENTS, before, most, trigger_id)
