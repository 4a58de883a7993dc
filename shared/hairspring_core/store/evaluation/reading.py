"""What evaluation has recorded, for explaining it: its progress and its drops."""

from datetime import datetime

from msgspec import Struct

from hairspring_core.store.database import Database
from hairspring_core.store.runs.searching import Span


class EvaluatorProgress(Struct, gc=False):
    inbox_id: int
    sequence: int  # in the stream that was asked about
    replaying: list[int]  # ids of triggers


class DropRow(Struct, gc=False):
    id: int
    trigger_id: int
    event_id: str
    topic: str
    reason: str
    detail: str
    dropped_at: datetime


_DROP = "id, trigger_id, event_id, topic, reason, detail, dropped_at"


async def evaluator_progress(database: Database, stream: str) -> EvaluatorProgress:
    query = """select inbox_id,
                      coalesce((select p.sequence from hairspring.stream_positions p where stream = $1), sequence) as sequence,
                      array(select trigger_id from hairspring.replays) as replaying
               from hairspring.evaluator"""
    return await database.one(EvaluatorProgress, query, stream)


async def late_commit_spans(database: Database, arrived_at: float) -> list[Span]:
    """Of the late commits that may have held what arrived then."""
    query = """select after_run_id as first, through_run_id as last
               from (select * from hairspring.late_commits where arrived_through >= $1::float8 - 1e-5 order by arrived_through limit 3) c
               where arrived_after <= $1::float8 + 1e-5"""
    return await database.rows(Span, query, arrived_at)


async def newest_drops(database: Database, trigger: str, before: int, most: int) -> list[DropRow]:
    query = f"""select {_DROP} from hairspring.drops
                where trigger_id = (select id from hairspring.triggers where name = $1 and deleted_at is null) and id < $2
                order by id desc limit $3"""
    return await database.rows(DropRow, query, trigger, before, most)


async def drops_of_event(
    database: Database, event_id: str, arrived_at: float, *, since: float, until: float, most: int
) -> list[DropRow]:
    """Among the first `most` of the period."""
    query = f"""select {_DROP} from (
                    select {_DROP}, arrived_at from hairspring.drops
                    where dropped_at between to_timestamp($1) and to_timestamp($2) order by dropped_at limit $3) d
                where event_id = $4 and arrived_at = $5"""
    return await database.rows(DropRow, query, since, until, most, event_id, arrived_at)
