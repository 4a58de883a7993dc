"""Count queries: which are due, who holds them, and their results."""

from collections.abc import Collection, Sequence
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID, uuid4

from hairspring_core.store.database import Database
from hairspring_core.store.leases import LEASE_SECONDS


class ClaimedCheck(NamedTuple):
    claim: UUID
    id: UUID
    shape: UUID  # the same for one query with any params
    was_slow: bool
    spec: str
    claimed_at: datetime


class DueChecks(NamedTuple):
    claimed: list[ClaimedCheck]
    next_in: float | None


class CheckResult(NamedTuple):
    id: UUID
    claim: UUID
    began_at: datetime
    slow: bool
    number: Decimal | None
    error: str | None


async def claim_checks(database: Database, most: int, busy_shapes: Collection[UUID]) -> DueChecks:
    claim = uuid4()
    query = "select * from fn.claim_checks($1, $2, $3, $4)"
    *rows, last = await database.fetch(query, claim, most, LEASE_SECONDS, busy_shapes)
    return DueChecks([ClaimedCheck(claim, *row[:-1]) for row in rows], last["next_in"])


async def renew_checks(database: Database, held: Collection[ClaimedCheck], seconds: float = LEASE_SECONDS) -> None:
    """With no seconds, it hands them back."""
    ids, claims = [check.id for check in held], list({check.claim for check in held})
    await database.execute("select fn.renew_checks($1, $2, $3)", ids, claims, seconds)


async def record_checks(database: Database, results: Sequence[CheckResult]) -> None:
    await database.execute("select fn.record_checks($1)", results)
