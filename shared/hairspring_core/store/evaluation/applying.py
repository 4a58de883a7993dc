"""Which of users' streams the evaluator reads."""

from collections.abc import Mapping

from hairspring_core.store.database import Database


async def streams_read(database: Database) -> list[str]:
    names: list[str] = await database.fetchval("select array(select stream from hairspring.stream_positions)")
    return names


async def write_streams(database: Database, kept: list[str], starts: Mapping[str, tuple[int, int]]) -> None:
    """Drops those that are not `kept`. A stream that is not yet read begins after its sequence and time in `starts`."""
    await database.execute(
        """with removed as (delete from hairspring.stream_positions where stream <> all($1))
           insert into hairspring.stream_positions select * from unnest($2::fn.stream_position[]) on conflict do nothing""",
        *(kept, [(name, *start) for name, start in starts.items()]),
    )
