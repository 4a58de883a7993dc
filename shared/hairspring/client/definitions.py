"""Applying, exporting and editing definitions."""

from collections.abc import AsyncIterator, Mapping
from typing import Any

from hairspring._json import encode
from hairspring.client.base import Base, Json


class Definitions(Base):
    async def apply(
        self,
        definitions: Mapping[str, Any],
        *,
        owner: str = "default",
        prune: bool = False,
        take_over: bool = False,
        allow_ended: bool = False,
        dry_run: bool = False,
    ) -> Json:
        query = {"owner": owner, "prune": prune, "take_over": take_over, "allow_ended": allow_ended, "dry_run": dry_run}
        return await self._json("PUT", "definitions", body=encode(definitions), query=query)

    async def plan(
        self,
        definitions: Mapping[str, Any],
        *,
        since: str = "24h",
        owner: str = "default",
        prune: bool = False,
        limit: int | None = None,
    ) -> Json:
        """What these would have fired on retained events, beside the applied ones. It changes nothing."""
        query = {"since": since, "owner": owner, "prune": prune, "limit": limit}
        return await self._json("POST", "plan", body=encode(definitions), query=query)

    async def export(self, *, owner: str | None = None) -> Json:
        return await self._json("GET", "definitions", query={"owner": owner})

    def workflows(self, *, search: str | None = None, limit: int | None = None) -> AsyncIterator[Json]:
        return self._items("workflows", limit=limit, search=search)

    async def draft(self, name: str) -> Json:
        """A trigger and its own alert, to change and give to `save_draft`."""
        draft: Json = (await self._json("GET", "triggers", name, "draft"))["draft"]
        return draft

    async def preview_draft(self, draft: Mapping[str, Any], event: Mapping[str, Any] | None = None) -> Json:
        return await self._json("POST", "drafts", "preview", body=encode({"draft": draft, "event": event}))

    async def save_draft(self, draft: Mapping[str, Any]) -> Json:
        """Refused, with the status 409, if a new trigger's name is taken or an edited one has changed meanwhile."""
        return await self._json("POST", "drafts", "save", body=encode(draft))

    async def put_trigger(self, name: str, definition: Mapping[str, Any]) -> Json:
        return await self._json("PUT", "triggers", name, body=encode(definition))

    def calendars(self, *, limit: int | None = None) -> AsyncIterator[Json]:
        return self._items("calendars", limit=limit)

    async def calendar(self, name: str, *, year: int | None = None) -> Json:
        return await self._json("GET", "calendars", name, query={"year": year})
