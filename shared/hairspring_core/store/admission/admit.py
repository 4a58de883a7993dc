"""Claiming runs."""

from collections.abc import Mapping
from typing import NamedTuple
from uuid import UUID

import msgspec

from hairspring_core.store.database import Database
from hairspring_core.timing.closures import Closures

_HEAVY_BYTES = 128 * 1024


class Claim(msgspec.Struct, gc=False):
    """A heavy run comes without its `firing`, `event` and `journal`, which `payload` fetches."""

    id: int
    trigger_id: int
    version_id: int
    fence: int
    weight: int
    key: str | None
    firing: bytes | None
    event: bytes | None
    journal: bytes | None


class Admission(NamedTuple):
    claims: list[Claim]
    next_in: float  # seconds until a call could next start something
    has_incoming: bool  # some running run has incoming entries


class Payload(msgspec.Struct, gc=False):
    firing: bytes
    event: bytes | None
    journal: bytes | None


async def admit(
    database: Database, runner: UUID, *, batch: int, free: int, held: Mapping[int, int], closures: Closures
) -> Admission | None:
    """`held` counts the runner's runs by trigger. None if it has no lease, or its closures are out of date."""
    query = "select * from fn.admit($1, $2, $3, $4, $5, $6, $7)"
    rows = await database.fetch(query, runner, batch, free, list(held), list(held.values()), _HEAVY_BYTES, closures)
    if not rows:
        return None
    last = rows.pop()
    return Admission([Claim(*row[:-2]) for row in rows], last["next_in"], bool(last["has_incoming"]))


async def payload(database: Database, claim: Claim) -> Payload | None:
    """None if the run is no longer the runner's."""
    return await database.row(
        Payload,
        """select firing, (select event from hairspring.bodies b where b.id = body_id) as event,
                  fn.journal_of(id) as journal
           from hairspring.live_runs where id = $1 and fence = $2""",
        claim.id,
        claim.fence,
    )
