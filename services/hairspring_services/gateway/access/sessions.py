"""Sessions and one-time codes. Each stands for a token, and ends with it."""

import secrets
from datetime import datetime, timedelta
from typing import Literal

from asyncpg import Record

from hairspring._batcher import Batcher
from hairspring_core.store.database import Database
from hairspring_services.gateway.access.roles import Caller
from hairspring_services.gateway.access.token_cache import TokenCache, digest_of

Kind = Literal["session", "code"]
LIFETIMES: dict[Kind, timedelta] = {"session": timedelta(hours=24), "code": timedelta(minutes=10)}
_MOST_PER_TOKEN = 200  # of each kind; the oldest give way


def csrf_of(session: str) -> str:
    return digest_of(session, b"csrf").hex()


class Sessions:
    """Anyone can cause look-ups, so these are batched: a flood takes one connection of each kind."""

    def __init__(self, database: Database, tokens: TokenCache) -> None:
        self._database, self._tokens = database, tokens
        self._sessions, self._codes = Batcher(self._read_sessions, 10_000), Batcher(self._spend_codes, 10_000)
        self._cookie: str | None = None

    async def cookie_name(self) -> str:
        """Browsers share cookies between the ports of a host, so each installation has a name of its own."""
        if self._cookie is None:
            self._cookie = await self._database.fetchval(
                "select 'hairspring_' || left(id::text, 8) from hairspring.installation"
            )
        return str(self._cookie)

    async def issue(self, kind: Kind, caller: Caller) -> tuple[str, datetime]:
        secret = secrets.token_urlsafe(32)
        expires_at = await self._database.fetchval(
            """with surplus as (
                   delete from hairspring.sessions where digest = any(array(
                       select digest from hairspring.sessions where token = $3 and kind = $2
                       order by expires_at desc offset $6 for update skip locked)))
               insert into hairspring.sessions values ($1, $2, $3, $4, now() + $5) returning expires_at""",
            *(digest_of(secret), kind, caller.name, digest_of(secret, caller.digest)),
            *(LIFETIMES[kind], _MOST_PER_TOKEN - 1),
        )
        return secret, expires_at

    async def session(self, secret: str) -> Caller | None:
        digest = digest_of(secret)
        return await self._holder(secret, (await self._sessions.submit(digest)).get(digest))

    async def redeem(self, code: str) -> Caller | None:
        digest = digest_of(code)
        # Taken out, since two callers with one code may share a batch.
        return await self._holder(code, (await self._codes.submit(digest)).pop(digest, None))

    async def end(self, secret: str) -> None:
        await self._database.execute("delete from hairspring.sessions where digest = $1", digest_of(secret))

    async def _holder(self, secret: str, row: Record | None) -> Caller | None:
        if row and (caller := await self._tokens.named(row["token"])):
            return caller if digest_of(secret, caller.digest) == row["proof"] else None
        return None

    async def _read_sessions(self, digests: list[bytes]) -> dict[bytes, Record]:
        query = "select * from hairspring.sessions where digest = any($1) and kind = 'session' and expires_at > now()"
        return {row["digest"]: row for row in await self._database.fetch(query, digests)}

    async def _spend_codes(self, digests: list[bytes]) -> dict[bytes, Record]:
        query = """delete from hairspring.sessions where digest = any($1) and kind = 'code' and expires_at > now()
                   returning *"""
        return {row["digest"]: row for row in await self._database.fetch(query, digests)}
