"""How far the evaluator is behind, as far as the database knows."""

from typing import NamedTuple

from hairspring_core.store.database import Database

_INBOX = """
    select (select max(id) from hairspring.inbox) - inbox_id as unread,
           (select date_part('epoch', now() - accepted_at) from hairspring.inbox where id > inbox_id order by id limit 1) as seconds
    from hairspring.evaluator"""


class Lag(NamedTuple):
    unread: int = 0
    seconds: float = 0.0  # the age of the oldest unread event


async def inbox_lag(database: Database) -> Lag | None:
    """None if every row has been evaluated."""
    [(unread, seconds)] = await database.fetch(_INBOX)
    return None if seconds is None else Lag(unread, seconds)


async def evaluated_sequences(database: Database) -> dict[str, int]:
    """The last of each stream."""
    return {row[0]: row[1] for row in await database.fetch("select stream, sequence from fn.positions")}
