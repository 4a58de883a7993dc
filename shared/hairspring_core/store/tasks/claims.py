"""Leases tasks to workers."""

from itertools import starmap
from typing import NamedTuple

from msgspec import Struct

from hairspring_core.messages.tasks import Claim
from hairspring_core.store.database import Database
from hairspring_core.values import limits


class LeasedTask(Struct, gc=False):
    """fn.claimed_task."""

    run_id: int
    attempt_id: str
    name: str
    input: bytes
    idempotency_key: str
    timeout: float | None
    trace: bytes | None


class ClaimResult(NamedTuple):
    tasks: list[LeasedTask]
    stood_back: bool  # some were left for a preferred worker
    awaited: list[str]  # the workers that waiting tasks name


async def claim_tasks(database: Database, claim: Claim) -> ClaimResult:
    [(claimed, stood_back, awaited)] = await database.fetch(
        "select * from fn.claim_tasks($1, $2, $3, $4, $5, $6, $7)",
        *(claim.worker, claim.pool, sorted(set(claim.tasks)), claim.max, claim.lease, limits.VALUE_BYTES, claim.id),
    )
    return ClaimResult(list(starmap(LeasedTask, claimed)), stood_back, awaited)


async def return_tasks(database: Database, worker: str, claim_ids: list[str]) -> None:
    """Offers again what these claims took."""
    await database.execute("select fn.return_tasks($1, $2)", worker, claim_ids)


async def mark_gone(database: Database, worker: str) -> None:
    await database.execute(
        "update hairspring.workers set present_until = now(), free_until = now() where name = $1", worker
    )
