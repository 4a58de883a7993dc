"""Deletes messages that are past their time."""

from typing import NamedTuple

from hairspring_core.store.database import Database


class DeletedMessages(NamedTuple):
    deleted: int
    retention: float


async def delete_messages(database: Database, most: int) -> DeletedMessages:
    """One that failed is kept for 30 days at least."""
    return await database.one(
        DeletedMessages,
        """with gone as (
               delete from hairspring.messages where id = any(array(
                   select m.id from hairspring.installation i, lateral (
                       values ('sent'::hairspring.message_state, i.run_retention), ('failed', greatest(i.run_retention, '30 days'))
                   ) kept (state, span), lateral (
                       select id from hairspring.messages
                       where state = kept.state and settled_at < now() - kept.span and coalesce(quiet_until < now(), true)
                       order by settled_at limit $1 for update skip locked) m))
               returning 1)
           select (select count(*) from gone) as deleted, date_part('epoch', run_retention) as retention
           from hairspring.installation""",
        most,
    )
