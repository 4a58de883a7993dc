"""What the stream must keep."""

from typing import NamedTuple

from hairspring_core.store.database import Database


class StreamNeeds(NamedTuple):
    sequence: int  # the evaluator's position
    sequence_time: int
    retention: float
    replayed: int | None  # the position of the replay that is furthest behind


async def stream_needs(database: Database) -> StreamNeeds:
    return await database.one(
        StreamNeeds,
        """select sequence, sequence_time, date_part('epoch', event_retention) as retention,
                  (select min(coalesce((cursors -> '')::bigint, 0)) from hairspring.replays where not set_aside) as replayed
           from hairspring.evaluator, hairspring.installation""",
    )
