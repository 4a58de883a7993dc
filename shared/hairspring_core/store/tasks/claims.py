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


async def claim_tasks(database: Database, claims: list[Claim]) -> list[ClaimResult]:
    asked = [(each.worker, each.pool, sorted(set(each.tasks)), each.max, each.lease, each.id) for each in claims]
    rows = await database.fetch(
        """select r.* from unnest($1::fn.task_claim[]) with ordinality c,
                  lateral fn.claim_tasks(c.worker, c.pool, c.names, c.most, c.lease, $2, c.id) r order by c.ordinality""",
        asked,
        limits.VALUE_BYTES,
    )
    return [
        ClaimResult(list(starmap(LeasedTask, claimed)), stood_back, awaited) for claimed, stood_back, awaited in rows
    ]


async def mark_waiting(database: Database, workers: list[str]) -> None:
    """They are present and free. One whose row is locked is being heard from anyway."""
    await database.execute(
        """update hairspring.workers
           set seen_at = now(), present_until = now() + (lease + 2) * interval '1 second',
               free_until = now() + interval '2.5 seconds'
           where name = any(array(select name from hairspring.workers where name = any($1) for update skip locked))""",
        workers,
    )


async def return_tasks(database: Database, worker: str, claim_ids: list[str]) -> None:
    """Offers again what these claims took."""
    await database.execute("select fn.return_tasks($1, $2)", worker, claim_ids)


async def mark_gone(database: Database, worker: str) -> None:
    await database.execute(
        "update hairspring.workers set present_until = now(), free_until = now() where name = $1", worker
    )
