"""How far live evaluation, and each trigger's replay, have read the streams. Hairspring's own stream is named ''."""

from typing import NamedTuple

from hairspring_core.store.database import Database
from hairspring_core.values import data


class StreamPosition(NamedTuple):
    """fn.stream_position."""

    stream: str
    sequence: int
    sequence_time: int


class Replay(NamedTuple):
    since: float
    cursors: dict[str, int]  # the last sequence that it has read of each stream


async def in_users_streams(database: Database) -> list[StreamPosition]:
    query = "select stream, sequence, sequence_time from hairspring.stream_positions"
    return await database.rows(StreamPosition, query)


async def replays(database: Database) -> dict[int, Replay]:
    """By trigger."""
    rows = await database.fetch("select trigger_id, since, cursors from hairspring.replays where not set_aside")
    return {trigger_id: Replay(since, data.decode(cursors)) for trigger_id, since, cursors in rows}


async def reposition(database: Database, epoch: int, sequence: int, sequence_time: int) -> bool:
    """Moves to a position in a stream that was replaced, and has the whole inbox sent to it again."""
    return bool(
        await database.fetchval(
            """with moved as (
                   update hairspring.evaluator set sequence = $2, sequence_time = $3 where epoch = $1 returning 1
               ), unsent as (
                   update hairspring.inbox set sent_sequence = 0, generation = generation + 1
                   where sent_sequence > 0 and exists (select from moved)
               ), cut_short as (
                   update hairspring.replays set cursors = cursors || jsonb_build_object('', $2)
                   where (cursors -> '')::bigint > $2 and exists (select from moved)
               )
               select count(*) from moved""",
            *(epoch, sequence, sequence_time),
        )
    )
