"""Has messages tried again at once, with the delivery ids that they had."""

from hairspring_core.store.database import Database

_AGAIN = "update hairspring.messages set state = 'pending', due_at = now(), trying_since = null, settled_at = null"


async def resend_message(database: Database, message_id: int) -> None:
    await database.execute(f"{_AGAIN} where id = $1 and state in ('failed', 'pending')", message_id)


async def resend_failed_messages(database: Database, contact: str | None, after: int, most: int) -> list[int]:
    """Returns their ids."""
    rows = await database.fetch(
        f"""{_AGAIN} where state = 'failed' and id = any(array(
                select id from hairspring.messages where state = 'failed' and id > $1 and ($2::text is null or contact = $2)
                order by id limit $3 for update))
            returning id""",
        *(after, contact, most),
    )
    return [row["id"] for row in rows]
