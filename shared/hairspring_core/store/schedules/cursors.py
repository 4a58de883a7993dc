"""Where each schedule has got to, and which are due."""

from typing import NamedTuple

from msgspec import Struct

from hairspring_core.store.database import Database
from hairspring_core.store.schedules.timings import VERSION_IDS
from hairspring_core.timing.fired_ranges import FiredRange
from hairspring_core.timing.ticks import Cursor

# For a row `s` of hairspring.schedules.
_UNPAUSED = "not exists (select from hairspring.failure_counts f where f.trigger_id = s.trigger_id and f.paused)"
_TICKED = f"s.trigger_id <> all($1::integer[]) and {_UNPAUSED}"


class NextDue(NamedTuple):
    now: float  # by the database's clock
    next_at: float | None  # None if no schedule has a firing to come


class DueSchedule(Struct, gc=False):
    trigger_id: int
    step: int
    version_id: int
    through: float
    restarted_at: float | None
    spent: int
    version_ids: list[int]

    @property
    def cursor(self) -> Cursor:
        return Cursor(self.version_id, self.through, self.restarted_at, self.spent)


class ScheduleStep(Struct, gc=False):
    step: int  # rises with each tick, so that a tick applies once
    open_range: FiredRange | None


async def next_due(database: Database, except_triggers: list[int]) -> NextDue:
    query = f"""select date_part('epoch', now()) as now,
                       (select next_at from hairspring.schedules s where next_at is not null and {_TICKED}
                        order by next_at limit 1) as next_at"""
    return await database.one(NextDue, query, except_triggers)


async def oldest_due(database: Database) -> float | None:
    """When the first schedule is, or was, due for a tick. None if no schedule has a firing to come."""
    return (await next_due(database, [])).next_at


async def due_schedules(database: Database, except_triggers: list[int], now: float, most: int) -> list[DueSchedule]:
    query = f"""select trigger_id, step, version_id, through, restarted_at, spent, {VERSION_IDS}
                from hairspring.schedules s where next_at <= $2 and {_TICKED} order by next_at limit $3"""
    return await database.rows(DueSchedule, query, except_triggers, now, most)


async def schedule_steps(database: Database, trigger_ids: list[int]) -> dict[int, ScheduleStep]:
    query = "select trigger_id, step, range_first, range_last, range_gap from hairspring.schedules where trigger_id = any($1)"
    return {
        trigger_id: ScheduleStep(step, None if first is None else FiredRange(first, last, gap))
        for trigger_id, step, first, last, gap in await database.fetch(query, trigger_ids)
    }
