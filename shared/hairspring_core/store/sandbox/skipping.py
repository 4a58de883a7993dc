"""A database whose time can be set. Its `now()` and `clock_timestamp()` are found before PostgreSQL's own.

Between skips its time creeps, so that things still happen in order and yet a slow machine changes no result.
"""

from hairspring_core.store import urls
from hairspring_core.store.database import Database

RATE = 0.001

_FUNCTION = """
    create function skipped_time.{name}() returns timestamptz language plpgsql {volatility} as $$
    begin
        return to_timestamp(0) + interval '1 microsecond' * (
            pg_sequence_last_value('skipped_time.origin') + (date_part('epoch', pg_catalog.{name}()) * {rate})::bigint);
    end $$;"""


async def make_skippable(url: str) -> None:
    """Before any table is made, since a column's default keeps the function that it was made with."""
    connection = await urls.connect(url)
    await connection.execute(
        """create schema skipped_time;
           create sequence skipped_time.origin minvalue -9000000000000000000;
           select setval('skipped_time.origin', 0);
           alter role current_user set search_path = skipped_time, pg_catalog, public;"""
        + _FUNCTION.format(name="now", volatility="stable", rate=RATE * 1e6)
        + _FUNCTION.format(name="clock_timestamp", volatility="volatile", rate=RATE * 1e6)
    )
    await connection.close()


async def set_time(database: Database, instant: float, time_of_day: float) -> None:
    """It is `instant` when the machine says `time_of_day`."""
    await database.execute("select setval('skipped_time.origin', $1)", round((instant - time_of_day * RATE) * 1e6))
