"""The overview, incidents and alerts."""

from collections.abc import AsyncIterator

from hairspring._json import encode
from hairspring.client.base import Base, Json


class Monitoring(Base):
    async def overview(self, period: str = "1h") -> Json:
        return await self._json("GET", "overview", query={"period": period})

    async def services(self) -> list[Json]:
        return list((await self._call("GET", "services"))["items"])

    def alerts(
        self, *, state: str | None = None, contact: str | None = None, limit: int | None = None
    ) -> AsyncIterator[Json]:
        """Messages of alerts and notify steps, newest first."""
        return self._items("alerts", limit=limit, state=state, contact=contact)

    async def alert(self, id: str) -> Json:
        return await self._json("GET", "alerts", id)

    async def resend_alert(self, id: str) -> Json:
        return await self._json("POST", "alerts", id, "resend")

    async def resend_alerts(self, *, contact: str | None = None) -> int:
        """Has every failed message, or one contact's, sent again. Returns how many."""
        return int((await self._call("POST", "alerts", "resend", body=encode({"contact": contact})))["count"])

    def incidents(self, *, limit: int | None = None) -> AsyncIterator[Json]:
        return self._items("incidents", limit=limit)
