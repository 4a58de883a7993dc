"""Making failed and stopped runs live again."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from msgspec import Struct

from hairspring_core.runs.states import LiveStage
from hairspring_core.store.database import Database

_ENDED = """
    select id, version_id, name, key, firing, event, created_at, untouched, started_at, deleted from (
        select *, sum(size) over (order by id) - size as before from (
            select r.id, r.version_id, t.name, r.key, r.firing, b.event, date_part('epoch', r.created_at) as created_at,
                   r.journal = '' as untouched, r.started_at, t.deleted_at is not null as deleted,
                   octet_length(r.firing) + coalesce(octet_length(b.event), 0) as size
            from hairspring.finished_runs r join hairspring.triggers t on t.id = r.trigger_id
            left join hairspring.bodies b on b.id = r.body_id
            where r.stage = any(enum_range('failed'::hairspring.stage, null)) and r.id = any($1)) ended) weighed
    where before < $2 order by id"""


class RetryableRun(Struct, gc=False):
    id: int
    version_id: int
    name: str  # its trigger's
    key: str | None
    firing: bytes
    event: bytes | None  # if that is stored apart from the firing
    created_at: float
    untouched: bool  # its journal is empty
    started_at: datetime | None
    deleted: bool  # its trigger


class RetriedRun(NamedTuple):
    """fn.retried_run."""

    id: int
    version_id: int
    stage: LiveStage
    due_at: float | None
    key_hash: int | None
    guarded: bool
    is_test: bool
    key: str | None
    firing: bytes | None  # if it was made afresh
    stop_at: float | None
    stop_kills: bool


async def retryable_runs(database: Database, ids: list[int], max_bytes: int) -> list[RetryableRun]:
    """In the order of their ids, as far as they fit. The first always does."""
    return await database.rows(RetryableRun, _ENDED, ids, max_bytes)


async def retry_runs(
    database: Database, *, epoch: int, ids: list[int], retried: list[RetriedRun], entry: bytes, request: UUID
) -> list[int] | None:
    """Those of `ids` that the request has retried, now or before. None if the evaluator has lost its lease."""
    query = "select fn.retry_runs($1, $2, $3, $4, $5)"
    done: list[int] | None = await database.fetchval(query, epoch, ids, retried, entry, request)
    return done


class CleanedUpRun(NamedTuple):
    id: int
    workflow_version_id: int
    journal: bytes


async def cleaned_up_runs(database: Database, ids: list[int]) -> list[CleanedUpRun]:
    """The first of these ended runs whose workflow may have a `finally`, up to a bound on their size."""
    query = """
        select id, workflow_version_id, journal from (
            select r.id, v.workflow_version_id, r.journal,
                   sum(octet_length(r.journal)) over (order by r.id) - octet_length(r.journal) as before
            from hairspring.finished_runs r, lateral (
                select v.workflow_version_id from hairspring.trigger_versions v
                join hairspring.workflow_versions w on w.id = v.workflow_version_id
                where v.id = r.version_id and strpos(w.spec, '"finally"') > 0 offset 0) v
            where r.stage = any(enum_range('failed'::hairspring.stage, null)) and r.id = any($1)) weighed
        where before < 16 * 2 ^ 20 order by id"""
    return await database.rows(CleanedUpRun, query, ids)
