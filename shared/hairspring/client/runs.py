"""Runs and their records."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from typing import Any, Literal, get_args, overload
from uuid import uuid4

from hairspring import types
from hairspring._values import encode
from hairspring.client.base import Base

_ENDINGS = get_args(types.Ending.__value__)


class Runs(Base):
    def runs(
        self, *, trigger: str | None = None, state: types.State | None = None, limit: int | None = None
    ) -> AsyncIterator[types.RunView]:
        """Newest first."""
        return self._items(types.RunView, "runs", limit=limit, trigger=trigger, state=state)

    async def run(self, id: str) -> types.RunView:
        return await self._json(types.RunView, "GET", "runs", id)

    def records(
        self, run_id: str, *, step: str | None = None, state: str | None = None, limit: int | None = None
    ) -> AsyncIterator[types.RecordView]:
        """What became of the run's records; or, for an audience `step`, those that it selected."""
        return self._items(types.RecordView, "runs", run_id, "records", limit=limit, step=step, state=state)

    async def report_states(self, reports: Iterable[Mapping[str, Any]]) -> types.Reported:
        """Up to 10,000, each with `trigger`, `channel`, `record` and `state`. Repeating them changes nothing."""
        return await self._json(
            types.Reported, "POST", "records", "states", body=encode(list(reports)), key=str(uuid4())
        )

    @overload
    async def control_run(
        self, action: Literal["rollback"], id: str, *, forget_records: bool = False
    ) -> types.Controlled: ...

    @overload
    async def control_run(
        self,
        action: Literal["pause", "resume", "stop", "kill", "retry", "release"],
        id: str,
        *,
        step: str | None = None,
        data: Any = None,
        force: bool = False,
    ) -> types.RunView: ...

    async def control_run(
        self,
        action: types.Action,
        id: str,
        *,
        step: str | None = None,
        data: Any = None,
        forget_records: bool = False,
        force: bool = False,
    ) -> types.RunView | types.Controlled:
        """Returns the run, or after a rollback a count. `step` and `data` are for a release, and `force` for a retry."""
        body = encode(
            {"step": step, "data": data, "forget_records": forget_records} | ({"force": True} if force else {})
        )
        result: types.RunView | types.Controlled = await self._call(
            "POST", "runs", id, action, body=body, key=str(uuid4())
        )
        return result

    async def control_runs(
        self,
        action: types.Action,
        *,
        trigger: str | None = None,
        state: types.State | None = None,
        ids: list[str] | None = None,
        step: str | None = None,
        data: Any = None,
        forget_records: bool = False,
        force: bool = False,
    ) -> types.ControlledRuns:
        """Acts on the runs that meet all of `trigger`, `state` and `ids`. Returns `count`, `refused` and `refusals`."""
        wanted: dict[str, Any] = {"trigger": trigger, "state": state, "ids": ids, "step": step, "data": data}
        wanted |= {"forget_records": forget_records} | ({"force": True} if force else {})
        total: types.ControlledRuns = {"count": 0, "refused": 0, "refusals": []}
        while True:
            part = await self._json(types.Controlled, "POST", "runs", action, body=encode(wanted), key=str(uuid4()))
            total["count"] += part["count"]
            total["refused"] += part["refused"]
            total["refusals"] += part["refusals"]
            if part["next"] is None:
                return total
            wanted["cursor"] = part["next"]

    async def approve(
        self, id: str, fields: Mapping[str, Any] | None = None, *, step: str | None = None, comment: str | None = None
    ) -> types.Decided:
        body = encode({"step": step, "fields": fields or {}, "comment": comment})
        return await self._json(types.Decided, "POST", "runs", id, "approve", body=body, once=True)

    async def reject(self, id: str, *, step: str | None = None, comment: str | None = None) -> types.Decided:
        body = encode({"step": step, "comment": comment})
        return await self._json(types.Decided, "POST", "runs", id, "reject", body=body, once=True)

    async def wait(self, id: str, *, timeout: float | None = None) -> types.RunView:
        """The run, once it has finished in any way. Raises TimeoutError."""
        started = time.monotonic()
        async with asyncio.timeout(timeout):
            while (run := await self.run(id))["state"] not in _ENDINGS:
                await asyncio.sleep(min(1.0, 0.01 + (time.monotonic() - started) / 10))
        return run
