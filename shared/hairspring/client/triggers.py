"""Reading, controlling and firing triggers."""

from collections.abc import AsyncIterator, Iterable, Mapping
from datetime import datetime
from typing import Any, get_args
from uuid import uuid4

from hairspring import types
from hairspring._values import encode, with_bytes
from hairspring.client.base import Base
from hairspring.client.transport import RunFailed


class Triggers(Base):
    def triggers(
        self,
        *,
        search: str | None = None,
        state: str | None = None,
        source: str | None = None,
        workflow: str | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[types.TriggerView]:
        return self._items(
            types.TriggerView, "triggers", limit=limit, search=search, state=state, source=source, workflow=workflow
        )

    async def trigger(self, name: str) -> types.TriggerView:
        return await self._json(types.TriggerView, "GET", "triggers", name)

    async def _act(self, action: str, names: tuple[str, ...]) -> None:
        await self._call("POST", "triggers", action, body=encode({"names": names}), once=action == "delete")

    async def delete_trigger(self, *names: str) -> None:
        await self._act("delete", names)

    async def rename_trigger(self, name: str, to: str) -> types.Applied:
        """It keeps its runs and all else that it holds."""
        return await self._json(types.Applied, "POST", "triggers", name, "rename", body=encode({"to": to}), once=True)

    async def enable(self, *names: str) -> None:
        await self._act("enable", names)

    async def disable(self, *names: str) -> None:
        await self._act("disable", names)

    async def pause(self, *names: str) -> None:
        await self._act("pause", names)

    async def resume(self, *names: str) -> None:
        await self._act("resume", names)

    async def fire(
        self,
        name: str,
        inputs: Mapping[str, Any] | None = None,
        *,
        key: str | None = None,
        data: Any = None,
        mode: types.Mode = "production",
        id: str | None = None,
    ) -> str:
        """Fires a trigger by hand, and returns the run's id. Calls with the same `id` get the same run."""
        body = encode({"inputs": inputs or {}, "key": key, "data": {} if data is None else data, "mode": mode})
        reply = await self._call("POST", "triggers", name, "fire", body=body, key=str(uuid4()) if id is None else id)
        return str(reply["run_id"])

    async def call(
        self, name: str, inputs: Mapping[str, Any] | None = None, *, key: str | None = None, id: str | None = None
    ) -> Any:
        """Fires a trigger, and returns its run's output. Raises RunFailed. Giving up the wait does not stop the run."""
        body, id = encode({"inputs": inputs or {}, "key": key, "wait": 20}), str(uuid4()) if id is None else id
        while True:
            reply = await self._call("POST", "triggers", name, "fire", body=body, key=id)
            if reply["state"] == "succeeded":
                return with_bytes(reply.get("output"))
            if reply["state"] in get_args(types.Ending.__value__):
                raise RunFailed(reply["run_id"], reply["state"], reply.get("reason"))

    async def backfill(
        self, name: str, start: datetime | str, end: datetime | str, *, dry_run: bool = False
    ) -> types.Backfilled:
        """Makes a run for each firing of the schedule from `start` to `end` that has not had one."""
        body = encode({"from": start, "to": end, "dry_run": dry_run})
        return await self._json(types.Backfilled, "POST", "triggers", name, "backfill", body=body)

    async def backfill_many(
        self, names: Iterable[str], start: datetime | str, end: datetime | str, *, dry_run: bool = False
    ) -> dict[str, types.Backfilled]:
        """The same for several triggers. Returns each one's result by its name."""
        body = encode({"names": list(names), "from": start, "to": end, "dry_run": dry_run})
        return dict((await self._call("POST", "triggers", "backfill", body=body))["triggers"])

    def drops(self, trigger: str, *, limit: int | None = None) -> AsyncIterator[types.Drop]:
        """Events that matched the trigger and made no run, newest first."""
        return self._items(types.Drop, "triggers", trigger, "drops", limit=limit)

    async def upcoming(self, *, timezone: str | None = None) -> types.Upcoming:
        """The next firings of schedules, and their number in each hour of the coming week."""
        while True:
            week = await self._json(types.Upcoming, "GET", "upcoming", query={"timezone": timezone})
            if week["counted"] == week["schedules"]:
                return week
