"""Actions on runs by hand, and finding the runs that a bulk action is for."""

from typing import NamedTuple
from uuid import UUID

from hairspring_core.messages.control import Action
from hairspring_core.store.database import Database
from hairspring_core.values import limits

_FORGOTTEN_AT_ONCE = 20_000
_JOURNAL_BYTES = 16 * limits.MIB


class RunJournal(NamedTuple):
    id: int
    journal: bytes | None


async def control_runs(
    database: Database, action: Action, ids: list[int], *, entry: bytes | None, reason: str, request: UUID | None
) -> list[int]:
    """Returns those that it acted on, now or under the same `request` before."""
    done: list[int] = await database.fetchval(
        "select fn.control_runs($1, $2, $3, $4, $5)", action, ids, entry, reason, request
    )
    return done


async def already_controlled(database: Database, request: UUID | None, ids: list[int]) -> list[int]:
    done: list[int] = await database.fetchval("select fn.controlled($1, $2)", request, ids)
    return done


async def roll_back_runs(database: Database, ids: list[int], request: UUID | None, *, forget: bool) -> list[int]:
    query = "select fn.discard_records(fn.control_runs('rollback', $1, null, null, $2), $3)"
    done: list[int] = await database.fetchval(query, ids, request, forget)
    return done


async def forget_records(database: Database, ids: list[int]) -> bool:
    """Forgets a batch of these runs' records, and says whether to call again."""
    return bool(await database.fetchval("select fn.forget_records($1, $2)", ids, _FORGOTTEN_AT_ONCE))


async def stages_of(database: Database, ids: list[int]) -> dict[int, str]:
    query = """
        select id, stage::text from hairspring.live_runs where id = any($1)
        union all
        select id, stage::text from hairspring.finished_runs
        where id = any($1) and stage = any(enum_range('succeeded'::hairspring.stage, null))"""
    return {row["id"]: row["stage"] for row in await database.fetch(query, ids)}


async def journals_of(database: Database, ids: list[int]) -> list[RunJournal]:
    """Of the first of these live runs, by id, up to a bound on their size."""
    query = """
        select id, fn.journal_of(id) as journal from (
            select id, sum(weight) over (order by id) - weight as before from hairspring.live_runs where id = any($1) and journaled) r
        where before < $2 order by id"""
    return await database.rows(RunJournal, query, ids, _JOURNAL_BYTES)


async def trigger_ever_existed(database: Database, name: str) -> bool:
    return bool(await database.fetchval("select exists (select from hairspring.triggers where name = $1)", name))


async def next_run_id(database: Database) -> int:
    run_id: int = await database.fetchval("select last_run_id + 1 from hairspring.evaluator")
    return run_id


async def find_runs(
    database: Database,
    *,
    finished: bool,
    stages: list[str],
    trigger: str | None,
    ids: list[int] | None,
    span: range,
    oldest_first: bool,
    most: int,
) -> list[int]:
    table, order = "finished_runs" if finished else "live_runs", "asc" if oldest_first else "desc"
    among = "id >= $2 and id < $3 and ($5::bigint[] is null or id = any($5))"
    if trigger is not None:
        query = f"""select r.id from hairspring.triggers t, unnest($1::hairspring.stage[]) s, lateral (
                        select id from hairspring.{table} where stage = s and trigger_id between t.id and t.id and {among}
                        order by trigger_id {order}, id {order} limit $4) r
                    where t.name = $6 order by r.id {order} limit $4"""
    else:
        query = f"""select r.id from unnest($1::hairspring.stage[]) s, lateral (
                        select id from hairspring.{table} where stage = s and trigger_id > 0 and {among} order by id {order} limit $4) r
                    where $6::text is null order by r.id {order} limit $4"""
    return [row[0] for row in await database.fetch(query, stages, span.start, span.stop, most, ids, trigger)]
