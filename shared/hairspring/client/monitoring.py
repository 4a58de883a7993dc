"""The overview, incidents and alerts."""

from collections.abc import AsyncIterator

from hairspring import types
from hairspring._values import encode
from hairspring.client.base import Base


class Monitoring(Base):
    async def overview(self, period: str = "1h") -> types.Overview:
        return await self._json(types.Overview, "GET", "overview", query={"period": period})

    async def services(self) -> list[types.ServiceView]:
        return list((await self._call("GET", "services"))["items"])

    def alerts(
        self, *, state: str | None = None, contact: str | None = None, limit: int | None = None
    ) -> AsyncIterator[types.AlertView]:
        """Messages of alerts and notify steps, newest first."""
        return self._items(types.AlertView, "alerts", limit=limit, state=state, contact=contact)

    async def alert(self, id: str) -> types.AlertView:
        return await self._json(types.AlertView, "GET", "alerts", id)

    async def resend_alert(self, id: str) -> types.AlertView:
        return await self._json(types.AlertView, "POST", "alerts", id, "resend", once=True)

    async def resend_alerts(self, *, contact: str | None = None) -> int:
        """Has every failed message, or one contact's, sent again. Returns how many."""
        return int(
            (await self._call("POST", "alerts", "resend", body=encode({"contact": contact}), once=True))["count"]
        )

    def incidents(self, *, limit: int | None = None) -> AsyncIterator[types.Incident]:
        return self._items(types.Incident, "incidents", limit=limit)
