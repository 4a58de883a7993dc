"""Runs and their records."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from typing import Any
from uuid import uuid4

from hairspring._json import encode
from hairspring.client.base import Base, Json
from hairspring_core.messages.control import Action
from hairspring_core.runs.states import ENDINGS, State


class Runs(Base):
    def runs(
        self, *, trigger: str | None = None, state: State | None = None, limit: int | None = None
    ) -> AsyncIterator[Json]:
        """Newest first."""
        return self._items("runs", limit=limit, trigger=trigger, state=state)

    async def run(self, id: str) -> Json:
        return await self._json("GET", "runs", id)

    def records(
        self, run_id: str, *, step: str | None = None, state: str | None = None, limit: int | None = None
    ) -> AsyncIterator[Json]:
        """What became of the run's records; or, for an audience `step`, those that it selected."""
        return self._items("runs", run_id, "records", limit=limit, step=step, state=state)

    async def report_states(self, reports: Iterable[Mapping[str, Any]]) -> Json:
        """Up to 10,000, each with `trigger`, `channel`, `record` and `state`. Repeating them changes nothing."""
        return await self._json("POST", "records", "states", body=encode(list(reports)), key=str(uuid4()))

    async def control_run(
        self, action: Action, id: str, *, step: str | None = None, data: Any = None, forget_records: bool = False
    ) -> Json:
        """Returns the run, or after a rollback a count. `step` and `data` are for a release."""
        body = encode({"step": step, "data": data, "forget_records": forget_records})
        return await self._json("POST", "runs", id, action, body=body, key=str(uuid4()))

    async def control_runs(
        self,
        action: Action,
        *,
        trigger: str | None = None,
        state: State | None = None,
        ids: list[str] | None = None,
        step: str | None = None,
        data: Any = None,
        forget_records: bool = False,
    ) -> Json:
        """Acts on the runs that meet all of `trigger`, `state` and `ids`. Returns `count`, `refused` and `refusals`."""
        wanted: Json = {"trigger": trigger, "state": state, "ids": ids, "step": step, "data": data}
        wanted["forget_records"] = forget_records
        total: Json = {"count": 0, "refused": 0, "refusals": []}
        while True:
            part = await self._json("POST", "runs", action, body=encode(wanted), key=str(uuid4()))
            total = {name: so_far + part[name] for name, so_far in total.items()}
            if part["next"] is None:
                return total
            wanted["cursor"] = part["next"]

    async def wait(self, id: str, *, timeout: float | None = None) -> Json:
        """The run, once it has finished in any way. Raises TimeoutError."""
        started = time.monotonic()
        async with asyncio.timeout(timeout):
            while (run := await self.run(id))["state"] not in ENDINGS:
                await asyncio.sleep(min(1.0, 0.01 + (time.monotonic() - started) / 10))
        return run
