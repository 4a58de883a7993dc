"""Where each revision of the definitions begins in the streams. Hairspring's own stream is named ''."""

from typing import NamedTuple

from hairspring_core.store.database import Database
from hairspring_core.values import data


class RevisionBounds(NamedTuple):
    newest: int
    oldest: int  # that an event still to be evaluated can fall under


class Revision(NamedTuple):
    id: int
    stream_ends: dict[str, list[int]]  # each stream's last sequence and time when it was applied
    webhooks: list[str] | None  # None if it left them as they were


async def revision_bounds(database: Database) -> RevisionBounds:
    query = "select revision as newest, oldest from hairspring.installation, fn.unread_revision"
    return await database.one(RevisionBounds, query)


async def revisions_between(database: Database, after: int, through: int) -> list[Revision]:
    """Those in the range, and before them the last that changed the webhooks."""
    rows = await database.fetch(
        """select id, mark_sequence, mark_time, stream_marks, webhooks from hairspring.revisions
           where id > $1 and id <= $2
              or id = (select max(id) from hairspring.revisions where webhooks is not null and id <= $1)
           order by id""",
        after,
        through,
    )
    return [
        Revision(revision, {"": [sequence, time], **data.decode(marks)}, webhooks)
        for revision, sequence, time, marks, webhooks in rows
    ]


async def close_marks(database: Database, stream: str, end: int, through: int) -> None:
    """A revision that was made while a stream could not be reached has only a time for its mark.

    Any end that the stream has had since divides its events as well, and unlike the time is reached without a further event.
    """
    await database.execute(
        f"""update hairspring.revisions
            set mark_sequence = case when $1 = '' then $2 else mark_sequence end,
                stream_marks = case when $1 = '' then stream_marks
                                    else jsonb_set(stream_marks, array[$1, '0'], to_jsonb($2::bigint)) end
            where id <= $3 and case when $1 = '' then mark_sequence else (stream_marks -> $1 -> 0)::bigint end = {2**63 - 1}""",
        *(stream, end, through),
    )
