"""This replica's copy of the tokens, so that checking one costs no round trip."""

import asyncio
import time
from hashlib import sha256
from math import inf

from hairspring._batcher import Batcher
from hairspring_core.store.access import tokens
from hairspring_core.store.database import Database
from hairspring_services.gateway.access.roles import Caller

FIRST_TOKEN = "root"  # the name that HAIRSPRING_TOKEN goes by
PREFIX = "hs_"
_POLL_SECONDS = 1.0
_TRUSTED_SECONDS = 3.0  # a copy that is older may hold a revoked token, so callers wait for the database
_GAP_SECONDS = 0.02  # between reads, however many unknown tokens are asking


def digest_of(secret: str, salt: bytes = b"") -> bytes:
    """Secrets are 256 random bits, so a slow hash would add nothing."""
    return sha256(salt + secret.encode(errors="replace")).digest()


class TokenCache:
    def __init__(self, database: Database, first_token: str) -> None:
        self._database = database
        self._first = Caller(FIRST_TOKEN, "admin", digest_of(first_token))
        self._by_digest: dict[bytes, Caller] = {}
        self._by_name: dict[str, Caller] = {}
        self._change, self._read_at = 0, -inf
        self._reader = Batcher(self._read, most=100_000)

    def known(self, digest: bytes) -> Caller | None:
        """Without waiting. None settles nothing: the token may be newer than this copy."""
        if digest == self._first.digest:
            return self._first
        caller, now = self._by_digest.get(digest), time.monotonic()
        return caller if caller and now < caller.ends and now - self._read_at < _TRUSTED_SECONDS else None

    async def find(self, token: str) -> Caller | None:
        digest = digest_of(token)
        if (caller := self.known(digest)) or not token.startswith(PREFIX):
            return caller
        await self.refresh()
        return self._unexpired(self._by_digest.get(digest))

    async def named(self, name: str) -> Caller | None:
        if name == FIRST_TOKEN:
            return self._first
        if (caller := self._by_name.get(name)) and self.known(caller.digest):
            return caller
        await self.refresh()
        return self._unexpired(self._by_name.get(name))

    @staticmethod
    def _unexpired(caller: Caller | None) -> Caller | None:
        return caller if caller and time.monotonic() < caller.ends else None

    async def refresh(self) -> float:
        await self._reader.submit(None)
        return _POLL_SECONDS

    async def _read(self, _: list[None]) -> None:
        await asyncio.sleep(self._read_at + _GAP_SECONDS - time.monotonic())
        began = time.monotonic()
        for row in await tokens.changes_since(self._database, self._change):
            if old := self._by_name.pop(row.name, None):
                del self._by_digest[old.digest]
            left = inf if row.seconds_left is None else row.seconds_left
            if not row.is_revoked and left > 0:
                owner = row.owner and f"scheduler:{row.owner}"
                self._by_name[row.name] = self._by_digest[row.digest] = Caller(
                    row.name, row.role, row.digest, began + left, row.topics, row.workflows, owner, row.pools
                )
            self._change = row.change
        self._read_at = began
