"""Messages to contacts, on their way out. Each query is one statement, so a frozen process holds no lock."""

from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

from hairspring_core.store.database import Database
from hairspring_core.store.leases import LEASE_SECONDS


class Gathered(NamedTuple):
    gathered: int
    due_in: float | None  # as it stood before the gathering
    has_alerts: bool


class ClaimedMessage(NamedTuple):
    id: int
    fence: int
    contact: str
    contact_spec: str | None  # as it is now
    attempts: int
    trying_for: float
    delivery_id: UUID
    alert: str | None
    kind: str
    is_test: bool
    wording: str
    total: int
    items: str
    by_trigger: str


async def gather(database: Database, most: int, busy: Collection[str]) -> Gathered:
    """Adds notices to messages, and says when one is next due to a contact that is not `busy`."""
    query = """select fn.gather_notices($1) as gathered, fn.next_message_in($2) as due_in,
                      exists (select from hairspring.alerts) as has_alerts"""
    return await database.one(Gathered, query, most, busy)


async def claim(database: Database, most: int, busy: Collection[str]) -> list[ClaimedMessage]:
    return await database.rows(
        ClaimedMessage,
        """select id, fence, contact,
                  (select spec from hairspring.definitions where section = 'contacts' and name = m.contact) as contact_spec,
                  attempts, date_part('epoch', now() - trying_since) as trying_for,
                  delivery_id, alert, kind, is_test, wording, total, items, by_trigger
           from fn.claim_messages($1, $2, $3 * interval '1 second') m""",
        *(busy, most, LEASE_SECONDS),
    )


async def renew(database: Database, held: Collection[ClaimedMessage], seconds: float = LEASE_SECONDS) -> None:
    """With no seconds, it hands them back."""
    await database.execute(
        """update hairspring.messages set due_at = clock_timestamp() + $3 * interval '1 second' where id = any(array(
               select id from hairspring.messages
               where id = any($1) and state = 'sending' and fence = ($2::integer[])[array_position($1, id)] for update skip locked))""",
        *([message.id for message in held], [message.fence for message in held], seconds),
    )


async def record_attempt(database: Database, held: ClaimedMessage, fault: str | None, retry_in: float | None) -> None:
    query = "select fn.settle_message($1, $2, $3, $4 * interval '1 second')"
    await database.execute(query, held.id, held.fence, fault, retry_in)


async def put_back(database: Database, held: ClaimedMessage, reason: str) -> None:
    """For a message that could not be tried. It uses up no attempt, and stays ahead of the contact's later ones."""
    await database.execute(
        """update hairspring.messages
           set state = 'pending', due_at = created_at, error = $3, attempts = attempts - 1,
               trying_since = case when attempts > 1 then trying_since end
           where id = $1 and fence = $2 and state = 'sending'""",
        *(held.id, held.fence, reason),
    )
