"""Publishing events and signals, and asking what came of them."""

from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any
from uuid import uuid7

from hairspring import types
from hairspring._values import encode
from hairspring.client.base import Base


class Events(Base):
    async def emit(self, topic: str, data: Any = None, *, id: str | None = None) -> str:
        """Publishes an event, and returns its id once it is on disk."""
        key = str(uuid7()) if id is None else id
        body = encode({} if data is None else data)
        return str((await self._call("POST", "events", topic, body=body, key=key))["id"])

    async def emit_many(self, topic: str, events: Iterable[Any], *, ids: Iterable[str] | None = None) -> list[str]:
        """Publishes up to 10,000 events, given by their data: in order, and all or none. Returns their ids."""
        named = ((event, str(uuid7())) for event in events) if ids is None else zip(events, ids, strict=True)
        body = encode([{"data": event, "id": id} for event, id in named])
        return list((await self._call("POST", "events", topic, "batch", body=body))["ids"])

    async def signal(self, guid: str, *, id: str | None = None) -> types.Signalled:
        """Sends an external constraint's signal. Calls with the same `id` count once."""
        return await self._json(types.Signalled, "POST", "constraints", guid, key=str(uuid7()) if id is None else id)

    def events(self, *, topic: str | None = None, limit: int | None = None) -> AsyncIterator[types.EventView]:
        """Retained events, newest first. `topic` may hold wildcards."""
        return self._items(types.EventView, "events", limit=limit, topic=topic)

    async def why(
        self,
        subject: str,
        *,
        kind: str | None = None,
        topic: str | None = None,
        trigger: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
        progress: Callable[[types.Why], None] | None = None,
    ) -> types.Why:
        """Its `trigger`, `run` and `event` explain each thing of that name or id. `progress` follows a long search."""
        query = {"subject": subject, "kind": kind, "topic": topic, "trigger": trigger, "limit": limit}
        while True:
            answer = await self._json(types.Why, "GET", "why", query={**query, "cursor": cursor})
            if answer["trigger"] or answer["run"] or answer["event"] or not (cursor := answer["next"]):
                return answer
            if progress:
                progress(answer)
