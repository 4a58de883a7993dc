"""The runner's SQL for records that are stored apart from their run."""

from collections.abc import AsyncIterator, Mapping
from datetime import timedelta
from typing import NamedTuple

import msgspec
from asyncpg import Record

from hairspring_core.definitions.fields import listed
from hairspring_core.definitions.records import TARGETED, RecordsFrom
from hairspring_core.definitions.workflows import Workflow
from hairspring_core.store.database import Database
from hairspring_core.values import limits
from hairspring_core.values.times import parse_duration
from hairspring_services.workflow_runner.steps.base import Attempt

_PAGE_BYTES = 4 * limits.MIB
_SELECTED_AT_ONCE = 5000


class Channel(NamedTuple):
    trigger_id: int
    name: str


async def open_set(attempt: Attempt, channel: str | None) -> int:
    made: int = await attempt.world.database.fetchval(
        "select fn.open_record_set($1, $2, $3, $4, $5, $6)",
        *(attempt.run_id, attempt.trigger_id, attempt.step_id, channel),
        *(attempt.trigger.once_per_record, attempt.firing.mode == "test"),
    )
    return made


async def add_members(database: Database, own: int, members: Mapping[int, tuple[str, bytes]]) -> list[int]:
    """Returns the places of those that repeat an id."""
    repeated: list[int] = await database.fetchval(
        "select fn.add_members($1, $2, $3, $4)",
        *(own, list(members), [name for name, _ in members.values()], [body for _, body in members.values()]),
    )
    return repeated


async def take(database: Database, own: int, source: int, after: int, redoes: bool, most: int) -> list[Record]:
    query = "select fn.take_records($1, $2, $3, $4, $5, $6)"
    page: list[Record] = await database.fetchval(query, own, source, after, redoes, most, _PAGE_BYTES)
    return page


async def find_channel(database: Database, trigger: str, name: str | None) -> Channel:
    """With no name, the first. Raises ValueError if definitions have changed since the run was made."""
    row = await database.fetchrow(
        """select t.id, (select w.spec from hairspring.trigger_versions v
                         join hairspring.workflow_versions w on w.id = v.workflow_version_id
                         where $2 and v.trigger_id = t.id and v.until_revision is null) as spec
           from hairspring.triggers t where t.name = $1 and t.deleted_at is null""",
        trigger,
        name is None,
    )
    if row is None:
        raise ValueError(f"there is no trigger {trigger!r} any more")
    if not (names := [name] if name else msgspec.json.decode(row["spec"], type=Workflow).channels):
        raise ValueError(f"the trigger {trigger!r} has no channel any more")
    return Channel(row["id"], names[0])


async def has_records(database: Database, channel: Channel) -> bool:
    query = """select id from hairspring.fulfilments where trigger_id = $1 and channel = $2 and id > 0
               order by trigger_id, channel, run_id, id limit 1"""
    return await database.fetchval(query, *channel) is not None


async def select_fulfilled(
    database: Database, own: int, channel: Channel, spec: RecordsFrom, of_run: int | None
) -> AsyncIterator[None]:
    """Fills the set, and yields between pages."""
    age = timedelta(seconds=parse_duration(spec.older_than) if spec.older_than else 0)
    reached_by = await database.fetchval("select now() - $1::interval", min(age, timedelta(days=365_000)))
    states = (listed(spec.states or TARGETED), listed(spec.not_states or []))
    wanted = (*channel, of_run or 2**63 - 1, *states, reached_by)
    after: tuple[int | None, ...] = (of_run or 0, 0)
    while after[0] is not None:
        query = "select * from fn.select_fulfilled($1, $2, $3, $4, $5)"
        [row] = await database.fetch(query, own, wanted, _SELECTED_AT_ONCE, *after)
        after = tuple(row)
        yield


async def count_members(database: Database, own: int) -> int:
    query = "select count(*) from hairspring.set_members where set_id = $1 and ordinal > 0"
    count: int = await database.fetchval(query, own)
    return count
