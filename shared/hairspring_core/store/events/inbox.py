"""Events that have been accepted, and not yet evaluated."""

from typing import NamedTuple

from msgspec import Struct

from hairspring_core.store.database import Database


class NewEvent(NamedTuple):
    """fn.new_event."""

    topic: str
    event_id: str
    webhook: str | None
    depth: int
    headers: bytes
    body: bytes
    trigger_id: int | None = None  # a poll's item is for that trigger alone; an empty topic marks the poll's end


class InboxRow(Struct, gc=False):
    id: int
    revision: int
    accepted_at: float
    weight: int
    depth: int
    topic: str
    event_id: str
    webhook: str | None
    trigger_id: int | None
    headers: bytes
    body: bytes


class UnsentRow(Struct, gc=False):
    id: int
    token: str
    generation: int  # how often it has had to be sent again
    topic: str
    event_id: str
    body: bytes
    headers: bytes
    webhook: str | None
    depth: int
    trigger_id: int | None
    revision: int
    accepted_at: float


async def inbox_after(
    database: Database, after: int, *, accepted_by: float = 0, or_through: int = 0, most: int, max_bytes: int
) -> list[InboxRow]:
    query = "select * from fn.inbox_after($1, $2, $3, $4, $5)"
    return await database.rows(InboxRow, query, after, accepted_by, or_through, most, max_bytes)


async def newest_unsent(database: Database, event_id: str) -> InboxRow | None:
    """Of the events with this id that the stream has no copy of yet."""
    return await database.row(
        InboxRow,
        """select id, revision, date_part('epoch', accepted_at) as accepted_at, weight, depth, topic, event_id, webhook,
                  trigger_id, headers, body
           from hairspring.inbox where sent_sequence = 0 and event_id = $1 and topic <> '' order by id desc limit 1""",
        event_id,
    )


async def unsent_rows(database: Database, after: int, most: int, max_bytes: int) -> list[UnsentRow]:
    return await database.rows(UnsentRow, "select * from fn.unsent_events($1, $2, $3)", after, most, max_bytes)


async def mark_sent(database: Database, sent: dict[int, int]) -> None:
    """`sent` has the sequence of each row's message."""
    await database.execute("select fn.mark_sent($1, $2)", list(sent), list(sent.values()))


async def mark_lost_as_unsent(database: Database, stream_end: int | None) -> int:
    """Of the rows whose messages are gone: the evaluator has passed their sequence, or the stream ends before it."""
    return await database.execute(
        """update hairspring.inbox set sent_sequence = 0, generation = generation + 1
           where id = any(array(
               select id from hairspring.inbox
               where sent_sequence between 1 and (select sequence from hairspring.evaluator) or sent_sequence > $1
               for update skip locked))""",
        stream_end,
    )
