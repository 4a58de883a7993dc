"""Applying, exporting and editing definitions."""

from collections.abc import AsyncIterator, Mapping
from typing import Any

from hairspring import types
from hairspring._values import encode
from hairspring.client.base import Base


class Definitions(Base):
    async def apply(
        self,
        definitions: Mapping[str, Any],
        *,
        owner: str = "default",
        prune: bool = False,
        force: bool = False,
        take_over: bool = False,
        allow_ended: bool = False,
        dry_run: bool = False,
    ) -> types.Applied:
        query = {
            "owner": owner,
            "prune": prune,
            "force": force,
            "take_over": take_over,
            "allow_ended": allow_ended,
            "dry_run": dry_run,
        }
        return await self._json(types.Applied, "PUT", "definitions", body=encode(definitions), query=query)

    async def plan(
        self,
        definitions: Mapping[str, Any],
        *,
        since: str = "24h",
        owner: str = "default",
        prune: bool = False,
        limit: int | None = None,
    ) -> types.Plan:
        """What these would have fired on retained events, beside the applied ones. It changes nothing."""
        query = {"since": since, "owner": owner, "prune": prune, "limit": limit}
        return await self._json(types.Plan, "POST", "plan", body=encode(definitions), query=query)

    async def export(self, *, owner: str | None = None) -> types.Definitions:
        return await self._json(types.Definitions, "GET", "definitions", query={"owner": owner})

    def workflows(self, *, search: str | None = None, limit: int | None = None) -> AsyncIterator[types.WorkflowView]:
        return self._items(types.WorkflowView, "workflows", limit=limit, search=search)

    async def draft(self, name: str) -> types.Draft:
        """A trigger and its own alert, to change and give to `save_draft`."""
        return (await self._json(types.StoredDraft, "GET", "triggers", name, "draft"))["draft"]

    async def preview_draft(self, draft: Mapping[str, Any], event: Mapping[str, Any] | None = None) -> types.Preview:
        return await self._json(
            types.Preview, "POST", "drafts", "preview", body=encode({"draft": draft, "event": event})
        )

    async def save_draft(self, draft: Mapping[str, Any]) -> types.StoredDraft:
        """Refused, with the status 409, if a new trigger's name is taken or an edited one has changed meanwhile."""
        return await self._json(types.StoredDraft, "POST", "drafts", "save", body=encode(draft), once=True)

    async def put_trigger(self, name: str, definition: Mapping[str, Any]) -> types.TriggerView:
        return await self._json(types.TriggerView, "PUT", "triggers", name, body=encode(definition))

    def calendars(self, *, limit: int | None = None) -> AsyncIterator[types.CalendarView]:
        return self._items(types.CalendarView, "calendars", limit=limit)

    async def calendar(self, name: str, *, year: int | None = None) -> types.CalendarYear:
        return await self._json(types.CalendarYear, "GET", "calendars", name, query={"year": year})
