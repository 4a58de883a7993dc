"""The lease that makes one evaluator the active one, and the position that it works from."""

from typing import NamedTuple
from uuid import UUID

from hairspring_core.store.database import Database
from hairspring_core.store.leases import LEASE_SECONDS


class LeaseLost(Exception):
    """Another evaluator has the lease."""


class EvaluatorPosition(NamedTuple):
    """fn.position: how far Hairspring's stream, the inbox and time have been evaluated."""

    sequence: int
    sequence_time: int
    inbox_id: int
    watermark: float
    last_run_id: int


class Lease(NamedTuple):
    epoch: int
    position: EvaluatorPosition
    seal_key: bytes


async def acquire(database: Database, holder: UUID) -> Lease | None:
    """The holder's own call raises the epoch too, which fences a commit of its own whose fate it does not know."""
    row = await database.fetchrow(
        """update hairspring.evaluator
           set replica_id = $1, epoch = epoch + 1, expires_at = clock_timestamp() + $2 * interval '1 second'
           where replica_id = $1 or expires_at < clock_timestamp()
           returning epoch, sequence, sequence_time, inbox_id, date_part('epoch', watermark), last_run_id,
                     (select uuid_send(id) from hairspring.installation)""",
        holder,
        LEASE_SECONDS,
    )
    return Lease(row[0], EvaluatorPosition(*row[1:6]), row[6]) if row else None


async def renew(database: Database, holder: UUID) -> bool:
    query = "update hairspring.evaluator set expires_at = clock_timestamp() + $2 * interval '1 second' where replica_id = $1"
    return await database.execute(query, holder, LEASE_SECONDS) == 1


async def release(database: Database, holder: UUID) -> bool:
    """False if the holder did not have it."""
    query = "update hairspring.evaluator set replica_id = null, expires_at = '-infinity' where replica_id = $1"
    return await database.execute(query, holder) == 1
