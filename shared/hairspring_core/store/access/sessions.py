"""Sessions and one-time codes, by the digests of their secrets."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from hairspring_core.store.database import Database

type Kind = Literal["session", "code"]

_MOST_PER_TOKEN = 200  # of each kind; the oldest are removed


class StoredSession(NamedTuple):
    digest: bytes
    token: str
    proof: bytes


async def cookie_name(database: Database) -> str:
    """Browsers share cookies between the ports of a host, so each installation has a name of its own."""
    name: str = await database.fetchval("select 'hairspring_' || left(id::text, 8) from hairspring.installation")
    return name


async def create(database: Database, kind: Kind, session: StoredSession, lifetime: timedelta) -> datetime:
    """Returns when it expires."""
    expires_at: datetime = await database.fetchval(
        """with surplus as (
               delete from hairspring.sessions where digest = any(array(
                   select digest from hairspring.sessions where token = $3 and kind = $2
                   order by expires_at desc offset $6 for update skip locked)))
           insert into hairspring.sessions values ($1, $2, $3, $4, now() + $5) returning expires_at""",
        *(session.digest, kind, session.token, session.proof, lifetime, _MOST_PER_TOKEN - 1),
    )
    return expires_at


async def delete(database: Database, digest: bytes) -> None:
    await database.execute("delete from hairspring.sessions where digest = $1", digest)


async def find_sessions(database: Database, digests: list[bytes]) -> dict[bytes, StoredSession]:
    query = """select digest, token, proof from hairspring.sessions
               where digest = any($1) and kind = 'session' and expires_at > now()"""
    return {row.digest: row for row in await database.rows(StoredSession, query, digests)}


async def spend_codes(database: Database, digests: list[bytes]) -> dict[bytes, StoredSession]:
    query = """delete from hairspring.sessions where digest = any($1) and kind = 'code' and expires_at > now()
               returning digest, token, proof"""
    return {row.digest: row for row in await database.rows(StoredSession, query, digests)}
