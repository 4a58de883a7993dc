"""Tokens, signing in and the audit log."""

from collections.abc import AsyncIterator
from datetime import datetime

from hairspring import types
from hairspring._values import encode
from hairspring.client.base import Base


class Access(Base):
    async def create_token(
        self,
        name: str,
        role: types.Role,
        *,
        topics: list[str] | None = None,
        workflows: list[str] | None = None,
        pools: list[str] | None = None,
        owner: str | None = None,
        expires: datetime | str | None = None,
    ) -> types.CreatedToken:
        """The result's `token` is never shown again. `expires` is an instant, or a duration like 90d."""
        limited = {"topics": topics, "workflows": workflows, "owner": owner, "expires": expires} | (
            {"pools": pools} if pools is not None else {}
        )
        return await self._json(
            types.CreatedToken, "POST", "tokens", body=encode({"name": name, "role": role, **limited}), once=True
        )

    def tokens(self, *, limit: int | None = None) -> AsyncIterator[types.TokenView]:
        return self._items(types.TokenView, "tokens", limit=limit)

    async def token(self, name: str) -> types.TokenView:
        return await self._json(types.TokenView, "GET", "tokens", name)

    async def revoke_token(self, name: str) -> types.TokenView:
        return await self._json(types.TokenView, "DELETE", "tokens", name)

    def audit(
        self,
        *,
        actor: str | None = None,
        action: str | None = None,
        target: str | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[types.AuditEntry]:
        """Who changed or fired what, newest first."""
        return self._items(types.AuditEntry, "audit", limit=limit, actor=actor, action=action, target=target)

    async def console_link(self) -> str:
        """Signs a browser in as this client's token: once, within ten minutes."""
        return self._transport.url + str((await self._call("POST", "session", "codes"))["path"])
