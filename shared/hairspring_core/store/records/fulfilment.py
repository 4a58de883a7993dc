"""Selecting the records that a step goes through, and taking them."""

from collections.abc import AsyncIterator, Mapping
from datetime import datetime, timedelta
from itertools import starmap
from typing import NamedTuple

import msgspec

from hairspring_core.definitions.fields import listed
from hairspring_core.definitions.records import TARGETED, RecordsFrom
from hairspring_core.store.database import Database
from hairspring_core.values import limits
from hairspring_core.values.times import parse_duration

_PAGE_BYTES = 4 * limits.MIB
_SELECTED_AT_ONCE = 5000


class Channel(NamedTuple):
    trigger_id: int
    name: str


class TakenRecord(msgspec.Struct, gc=False):
    """fn.taken_record."""

    ordinal: int
    record: str
    data: bytes | None  # None if once_per_record leaves it out
    rounds: int
    serial: int


class _Selection(NamedTuple):
    """fn.selection."""

    trigger_id: int
    channel: str
    last_run: int
    states: list[str]
    not_states: list[str]
    reached_by: datetime


async def open_set(
    database: Database, *, run_id: int, trigger_id: int, step: str, channel: str | None, once: bool, is_test: bool
) -> int:
    query = "select fn.open_record_set($1, $2, $3, $4, $5, $6)"
    made: int = await database.fetchval(query, run_id, trigger_id, step, channel, once, is_test)
    return made


async def add_members(database: Database, set_id: int, members: Mapping[int, tuple[str, bytes]]) -> list[int]:
    """`members` has each record's id and data, by ordinal. Returns the ordinals of those that repeat an id."""
    repeated: list[int] = await database.fetchval(
        "select fn.add_members($1, $2, $3, $4)",
        *(set_id, list(members), [name for name, _ in members.values()], [body for _, body in members.values()]),
    )
    return repeated


async def take_records(
    database: Database, set_id: int, *, source: int, after: int, redoes: bool, most: int
) -> list[TakenRecord]:
    query = "select fn.take_records($1, $2, $3, $4, $5, $6)"
    return list(starmap(TakenRecord, await database.fetchval(query, set_id, source, after, redoes, most, _PAGE_BYTES)))


async def has_records(database: Database, channel: Channel) -> bool:
    query = """select id from hairspring.fulfilments where trigger_id = $1 and channel = $2 and id > 0
               order by trigger_id, channel, run_id, id limit 1"""
    return await database.fetchval(query, *channel) is not None


async def select_fulfilled(
    database: Database, set_id: int, channel: Channel, spec: RecordsFrom, of_run: int | None
) -> AsyncIterator[None]:
    """Fills the set, and yields between pages."""
    age = timedelta(seconds=parse_duration(spec.older_than) if spec.older_than else 0)
    reached_by = await database.fetchval("select now() - $1::interval", min(age, timedelta(days=365_000)))
    states, not_states = listed(spec.states or TARGETED), listed(spec.not_states or [])
    wanted = _Selection(channel.trigger_id, channel.name, of_run or 2**63 - 1, states, not_states, reached_by)
    after: tuple[int | None, ...] = (of_run or 0, 0)
    while after[0] is not None:
        query = "select * from fn.select_fulfilled($1, $2, $3, $4, $5)"
        [row] = await database.fetch(query, set_id, wanted, _SELECTED_AT_ONCE, *after)
        after = tuple(row)
        yield


async def count_members(database: Database, set_id: int) -> int:
    query = "select count(*) from hairspring.set_members where set_id = $1 and ordinal > 0"
    count: int = await database.fetchval(query, set_id)
    return count
