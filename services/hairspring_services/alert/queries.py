"""The SQL of messages. Each query is one statement, so a frozen process holds no lock."""

from collections.abc import Collection
from datetime import timedelta
from typing import NamedTuple

from asyncpg import Record

from hairspring_core.store.database import Database
from hairspring_core.store.leases import LEASE_SECONDS

BATCH = 5000
_LEASE = timedelta(seconds=LEASE_SECONDS)


class Gathered(NamedTuple):
    gathered: int
    due_in: float | None  # as it stood before the gathering
    has_alerts: bool


async def gather(database: Database, busy: Collection[str]) -> Gathered:
    [row] = await database.fetch(
        "select fn.gather_notices($1), fn.next_message_in($2), exists (select from hairspring.alerts)",
        *(BATCH, busy),
    )
    return Gathered(*row)


async def claim(database: Database, busy: Collection[str], most: int) -> list[Record]:
    """Messages, each with the `spec` that its contact has now."""
    return await database.fetch(
        """select m.*, date_part('epoch', now() - m.trying_since) as trying_for,
                  (select spec from hairspring.definitions where section = 'contacts' and name = m.contact)
           from fn.claim_messages($1, $2, $3) m""",
        *(busy, most, _LEASE),
    )


async def renew(database: Database, held: Collection[Record]) -> None:
    await database.execute(
        """update hairspring.messages set due_at = clock_timestamp() + $3 where id = any(array(
               select id from hairspring.messages
               where id = any($1) and state = 'sending' and fence = ($2::integer[])[array_position($1, id)] for update skip locked))""",
        *([row["id"] for row in held], [row["fence"] for row in held], _LEASE),
    )


async def settle(database: Database, held: Record, fault: str | None, retry_in: float | None) -> None:
    query = "select fn.settle_message($1, $2, $3, $4 * interval '1 second')"
    await database.execute(query, held["id"], held["fence"], fault, retry_in)


async def expire(database: Database) -> float:
    """Removes messages that are past their time. One that failed is kept for 30 days at least."""
    count, retention = await database.fetchrow(  # type: ignore[misc]
        """with gone as (
               delete from hairspring.messages where id = any(array(
                   select m.id from hairspring.installation i, lateral (
                       values ('sent'::hairspring.message_state, i.run_retention), ('failed', greatest(i.run_retention, '30 days'))
                   ) kept (state, span), lateral (
                       select id from hairspring.messages
                       where state = kept.state and settled_at < now() - kept.span and coalesce(quiet_until < now(), true)
                       order by settled_at limit $1 for update skip locked) m))
               returning 1)
           select (select count(*) from gone), date_part('epoch', run_retention) from hairspring.installation""",
        BATCH,
    )
    return 0.0 if count >= BATCH else min(60.0, max(1.0, float(retention) / 4))
