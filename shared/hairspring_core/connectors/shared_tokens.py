"""The tokens that one refresh token has led to, kept for every replica and across restarts.

A provider that rotates refresh tokens revokes each as it is used, so only one replica may refresh at a time, and the
new one must not be lost. They are encrypted under a key that comes from the secret's own refresh token, which is never
stored. A new secret therefore starts afresh.
"""

import asyncio
import hmac
import os
from uuid import UUID, uuid4

import msgspec

from hairspring_core.connectors.http import CallError
from hairspring_core.store.database import UNAVAILABLE, Database
from hairspring_core.store.definitions import oauth2_tokens
from hairspring_core.values import data

_TURN_SECONDS = 30.0
_PAUSE_SECONDS = 0.1
_NONCE_BYTES = 12


class Tokens(msgspec.Struct):
    access: str = ""
    refresh: str = ""  # the latest, if it has been rotated
    renew_at: float = 0.0
    purpose: str = ""  # the scopes and audience that `access` is for


class SharedTokens:
    def __init__(self, database: Database, token_url: str, refresh_token: str) -> None:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        def derived(use: str) -> bytes:
            return hmac.digest(refresh_token.encode(), f"hairspring {use} {token_url}".encode(), "sha256")

        self._database, self._holder = database, uuid4()
        self._grant, self._cipher = UUID(bytes=derived("id")[:16]), AESGCM(derived("key"))

    async def take_turn(self) -> Tokens:
        """The caller must end it."""
        try:
            while not (
                turn := await oauth2_tokens.take_turn(self._database, self._grant, self._holder, _TURN_SECONDS)
            ).is_mine:
                await asyncio.sleep(_PAUSE_SECONDS)
        except UNAVAILABLE:
            raise CallError("no OAuth2 token: Hairspring's database, which keeps them, does not answer", True) from None
        if turn.sealed is None:
            return Tokens()
        return data.decode_as(
            self._cipher.decrypt(turn.sealed[:_NONCE_BYTES], turn.sealed[_NONCE_BYTES:], None), Tokens
        )

    async def end_turn(self, new: Tokens | None) -> None:
        nonce = os.urandom(_NONCE_BYTES)
        sealed = nonce + self._cipher.encrypt(nonce, data.encode(new), None) if new else None
        while True:
            try:
                return await oauth2_tokens.end_turn(self._database, self._grant, self._holder, sealed)
            except UNAVAILABLE:
                await asyncio.sleep(5 * _PAUSE_SECONDS)
