"""The runner's SQL for claiming runs."""

from collections.abc import Mapping
from uuid import UUID

from asyncpg import Record

from hairspring_core.store.database import Database
from hairspring_core.store.leases import LEASE_SECONDS
from hairspring_core.timing.closures import Closures

HEAVY_BYTES = 128 * 1024


async def installation_id(database: Database) -> bytes:
    found: bytes = await database.fetchval("select uuid_send(id) from hairspring.installation")
    return found


async def heartbeat(database: Database, runner: UUID) -> int:
    """Takes or renews the runner's lease, and returns how many bytes the inbox holds."""
    size: int = await database.fetchval(
        """with renewed as (
               insert into hairspring.runners values ($1, clock_timestamp() + $2 * interval '1 second')
               on conflict (id) do update set expires_at = excluded.expires_at)
           select bytes from fn.inbox_usage""",
        runner,
        LEASE_SECONDS,
    )
    return size


async def leave(database: Database, runner: UUID) -> None:
    await database.execute("delete from hairspring.runners where id = $1", runner)


async def admit(
    database: Database, runner: UUID, batch: int, free: int, held: Mapping[int, int], closures: Closures
) -> list[Record]:
    query = "select * from fn.admit($1, $2, $3, $4, $5, $6, $7)"
    return await database.fetch(query, runner, batch, free, list(held), list(held.values()), HEAVY_BYTES, closures)


async def release_unheld(database: Database, runner: UUID, held: list[int]) -> None:
    await database.execute("select fn.release_runs($1, $2)", runner, held)


async def mail(database: Database, runner: UUID) -> list[Record]:
    return await database.fetch(
        """select id, run_id, entry from hairspring.incoming_entries m
           where (select runner_id from hairspring.live_runs where id = m.run_id) = $1 order by id""",
        runner,
    )


async def payload(database: Database, run_id: int, fence: int) -> Record | None:
    return await database.fetchrow(
        """select firing, (select event from hairspring.bodies b where b.id = body_id) as event,
                  fn.journal_of(id) as journal
           from hairspring.live_runs where id = $1 and fence = $2""",
        run_id,
        fence,
    )
