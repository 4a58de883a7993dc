"""The installation's lag and backlog. Counts stop at `most`, so that none reads a whole backlog."""

from typing import NamedTuple

from hairspring_core.store.database import Database
from hairspring_core.store.schedules.cursors import oldest_due


class Lags(NamedTuple):
    """In seconds."""

    evaluation: float | None
    timers: float | None
    schedules: float | None


class Backlog(NamedTuple):
    inbox_bytes: int
    waiting_tasks: int


async def lags(database: Database) -> Lags:
    return await database.one(
        Lags,
        """select date_part('epoch', now()) - date_part('epoch', nullif(watermark, '-infinity')) as evaluation,
                  date_part('epoch', now() - (select due_at from hairspring.live_runs where not guarded and due_at is not null
                                              order by due_at limit 1)) as timers,
                  date_part('epoch', now()) - $1 as schedules
           from hairspring.evaluator""",
        await oldest_due(database),
    )


async def backlog(database: Database, most: int) -> Backlog:
    return await database.one(
        Backlog,
        """select bytes as inbox_bytes,
                  (select count(*) from (select from hairspring.tasks where worker is null order by name limit $1) t) as waiting_tasks
           from fn.inbox_usage""",
        most,
    )


async def live_runs_by_stage(database: Database, most: int) -> dict[str, int]:
    rows = await database.fetch(
        """select s::text, (select count(*) from (select from hairspring.live_runs where stage = s and trigger_id is not null
                                                  order by trigger_id, id limit $1) r)
           from unnest(enum_range(null::hairspring.stage)) s where s < 'succeeded'""",
        most,
    )
    return {row[0]: row[1] for row in rows}


async def evaluated_sequence(database: Database) -> int:
    sequence: int = await database.fetchval("select sequence from hairspring.evaluator")
    return sequence
