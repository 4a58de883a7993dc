"""What became of a run's records."""

from collections.abc import Sequence

from msgspec import Struct

from hairspring_core.messages.records import RecordState
from hairspring_core.store.database import Database


class RecordRow(Struct, gc=False):
    ordinal: int
    record: str
    state: RecordState
    serial: int
    body: bytes  # the data of a selected record, or else its journal entry


_MEMBERS = """select ordinal, record, 'selected' as state, 0 as serial, data as body from hairspring.set_members
              where set_id = $1 and ordinal > $2 and ordinal > 0 and coalesce($3 = 'selected', true) order by ordinal limit $4"""
_RESULTS = """select ordinal, record, state, serial, entry as body from hairspring.record_results
              where set_id = $1 and ordinal > $2 and ($3::text is null or state = $3)
              order by ordinal limit $4"""
_WEIGHED = """select ordinal, record, state, serial, body
              from (select *, sum(octet_length(body)) over (order by ordinal) - octet_length(body) as ahead
                             from ({}) picked) weighed
              where ahead < $5 order by ordinal"""


async def newest_sets(database: Database, run_id: int, steps: Sequence[str]) -> dict[str, int]:
    """The id of each step's set of records."""
    query = (
        "select step, id from hairspring.record_sets where run_id = $1 and step = any($2) and not discarded order by id"
    )
    return {row["step"]: row["id"] for row in await database.fetch(query, run_id, steps)}


async def records_in_set(
    database: Database, set_id: int, *, is_audience: bool, state: str | None, after: int, most: int, most_bytes: int
) -> list[RecordRow]:
    """It ends with the record that passes `most_bytes`."""
    query = _WEIGHED.format(_MEMBERS if is_audience else _RESULTS)
    return await database.rows(RecordRow, query, set_id, after, state, most, most_bytes)
