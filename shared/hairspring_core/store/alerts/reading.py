"""Messages to contacts, for showing."""

from datetime import datetime
from uuid import UUID

from msgspec import Struct

from hairspring_core.messages.alerts import MessageState
from hairspring_core.store.database import Database


class MessageRow(Struct, gc=False):
    id: int
    delivery_id: UUID
    alert: str | None
    kind: str
    is_test: bool
    wording: str
    total: int
    items: str
    by_trigger: str
    contact: str
    state: MessageState
    attempts: int
    error: str | None
    created_at: datetime
    settled_at: datetime | None
    next_attempt_at: datetime | None


_SELECT = """
    select id, delivery_id, alert, kind, is_test, wording, total, items, by_trigger, contact, state, attempts, error,
           created_at, settled_at, case when state <> 'sending' and isfinite(due_at) then due_at end as next_attempt_at
    from hairspring.messages"""


async def newest_messages(
    database: Database, *, state: str | None, contact: str | None, before: int, most: int
) -> list[MessageRow]:
    query = f"""{_SELECT}
                where id < $1 and ($3::hairspring.message_state is null or state = $3) and ($4::text is null or contact = $4)
                order by id desc limit $2"""
    return await database.rows(MessageRow, query, before, most, state, contact)


async def message_by_id(database: Database, message_id: int) -> MessageRow | None:
    return await database.row(MessageRow, f"{_SELECT} where id = $1", message_id)
