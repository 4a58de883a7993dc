"""The lease that a runner claims runs under."""

from uuid import UUID

from hairspring_core.store.database import Database
from hairspring_core.store.leases import LEASE_SECONDS


async def installation_id(database: Database) -> bytes:
    found: bytes = await database.fetchval("select uuid_send(id) from hairspring.installation")
    return found


async def renew_lease(database: Database, runner: UUID) -> int:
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


async def give_up_lease(database: Database, runner: UUID) -> None:
    await database.execute("delete from hairspring.runners where id = $1", runner)
