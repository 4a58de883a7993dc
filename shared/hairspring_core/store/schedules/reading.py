"""Where schedules have got to, for showing what they fire next."""

from collections.abc import Sequence
from typing import NamedTuple

from asyncpg import Record
from msgspec import Struct

from hairspring_core.store.database import Database
from hairspring_core.store.definitions.specs import UnreadableDefinition
from hairspring_core.store.schedules.timings import VERSION_IDS, Eras, cursor_of
from hairspring_core.timing.ticks import Cursor, Era


class ScheduleState(Struct, gc=False):
    trigger_id: int
    name: str
    version_id: int  # of the trigger
    cursor: Cursor
    eras: list[Era]
    unreadable: UnreadableDefinition | None  # why there are no eras, if one of them cannot be decoded


class NextDue(NamedTuple):
    name: str
    next_at: float


_ENABLED = """
    select array(select v.id from fn.trigger_states t
                 join hairspring.trigger_versions v on v.trigger_id = t.id and v.until_revision is null
                 where t.source = 'schedule' and t.state = 'enabled')"""
_NEXT = """
    select t.name, s.next_at from hairspring.schedules s, lateral (
        select name from fn.trigger_states where id = s.trigger_id and source = 'schedule' and state = 'enabled' offset 0) t
    where s.next_at > $1 order by s.next_at limit 10"""
_CURSORS = f"""
    select v.id, s.trigger_id, t.name, s.version_id, s.through, s.restarted_at, s.spent, {VERSION_IDS}
    from hairspring.trigger_versions v join hairspring.triggers t on t.id = v.trigger_id
    join hairspring.schedules s on s.trigger_id = t.id"""


async def enabled_version_ids(database: Database) -> set[int]:
    return set(await database.fetchval(_ENABLED))


async def next_due(database: Database, after: float) -> list[NextDue]:
    """The first ten."""
    return await database.rows(NextDue, _NEXT, after)


async def schedules_by_name(database: Database, known: Eras, names: Sequence[str]) -> dict[str, ScheduleState]:
    query = f"{_CURSORS} where t.name = any($1) and t.deleted_at is null and v.until_revision is null"
    return {state.name: state for state in await _states(known, await database.fetch(query, names))} if names else {}


async def schedules_by_version(database: Database, known: Eras, version_ids: Sequence[int]) -> list[ScheduleState]:
    return await _states(known, await database.fetch(f"{_CURSORS} where v.id = any($1)", version_ids))


async def _states(known: Eras, rows: list[Record]) -> list[ScheduleState]:
    states = []
    for row, found in zip(rows, await known.of_each([row["version_ids"] for row in rows]), strict=True):
        eras, unreadable = ([], found) if isinstance(found, UnreadableDefinition) else (found, None)
        states.append(ScheduleState(row["trigger_id"], row["name"], row["id"], cursor_of(row), eras, unreadable))
    return states


async def room_before_skipping(database: Database, trigger_id: int) -> int | None:
    """How many of its runs can be made at once before a limit skips some. None if no limit would."""
    room: int | None = await database.fetchval(
        """select least(case when (policy).overflow <> 'wait' then least((policy).total, (policy).per_key) end,
                        (select min(rate) from unnest((policy).rates || (policy).key_rates) rate where (policy).rate_overflow = 'skip'))
           from hairspring.triggers where id = $1""",
        trigger_id,
    )
    return room
