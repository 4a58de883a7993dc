"""Sessions and one-time codes. Each stands for a token, and ends with it."""

import secrets
from datetime import datetime, timedelta
from functools import partial

from hairspring._batcher import Batcher
from hairspring_core.store.access import sessions
from hairspring_core.store.access.sessions import Kind, StoredSession
from hairspring_core.store.database import Database
from hairspring_services.gateway.access.roles import Caller
from hairspring_services.gateway.access.token_cache import TokenCache, digest_of

LIFETIMES: dict[Kind, timedelta] = {"session": timedelta(hours=24), "code": timedelta(minutes=10)}


def csrf_of(session: str) -> str:
    return digest_of(session, b"csrf").hex()


class Sessions:
    """Anyone can cause look-ups, so these are batched: a flood takes one connection of each kind."""

    def __init__(self, database: Database, tokens: TokenCache) -> None:
        self._database, self._tokens = database, tokens
        self._sessions = Batcher(partial(sessions.find_sessions, database), 10_000)
        self._codes = Batcher(partial(sessions.spend_codes, database), 10_000)
        self._cookie: str | None = None

    async def cookie_name(self) -> str:
        if self._cookie is None:
            self._cookie = await sessions.cookie_name(self._database)
        return self._cookie

    async def issue(self, kind: Kind, caller: Caller) -> tuple[str, datetime]:
        secret = secrets.token_urlsafe(32)
        session = StoredSession(digest_of(secret), caller.name, digest_of(secret, caller.digest))
        return secret, await sessions.create(self._database, kind, session, LIFETIMES[kind])

    async def session(self, secret: str) -> Caller | None:
        digest = digest_of(secret)
        return await self._holder(secret, (await self._sessions.submit(digest)).get(digest))

    async def redeem(self, code: str) -> Caller | None:
        digest = digest_of(code)
        # Taken out, since two callers with one code may share a batch.
        return await self._holder(code, (await self._codes.submit(digest)).pop(digest, None))

    async def end(self, secret: str) -> None:
        await sessions.delete(self._database, digest_of(secret))

    async def _holder(self, secret: str, row: StoredSession | None) -> Caller | None:
        if row and (caller := await self._tokens.named(row.token)):
            return caller if digest_of(secret, caller.digest) == row.proof else None
        return None
