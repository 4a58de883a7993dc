"""Requests that wait for a run to end. One query serves all of them."""

import asyncio
from contextlib import suppress

from hairspring_core.runtime.service import Service
from hairspring_core.store.database import UNAVAILABLE
from hairspring_core.store.runs.children import EndedRun, ended_runs

_POLL_SECONDS = 1.0  # backs up the hint, which only a runner sends


class Endings:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._waiting: dict[asyncio.Future[EndedRun | None], int] = {}
        self._woken = asyncio.Event()
        self._watcher: asyncio.Task[None] | None = None
        self._is_listening = False

    async def wait(self, run_id: int, seconds: float) -> EndedRun | None:
        """None if it has not ended in time, or the gateway is shutting down."""
        if not self._is_listening:
            self._is_listening = True
            await self._service.bus.on_hint("ended", self._woken.set)
        self._waiting[ended := asyncio.get_running_loop().create_future()] = run_id
        self._woken.set()
        self._watcher = self._watcher or asyncio.create_task(self._watch())
        try:
            await asyncio.wait([ended], timeout=seconds)
            return ended.result() if ended.done() else None
        finally:
            del self._waiting[ended]

    async def _watch(self) -> None:
        try:
            while self._waiting:
                self._woken.clear()
                found = {}
                with suppress(*UNAVAILABLE):
                    found = {
                        run.id: run for run in await ended_runs(self._service.database, list(self._waiting.values()))
                    }
                for ended, run_id in self._waiting.items():
                    if not ended.done() and (run_id in found or self._service.health.state == "draining"):
                        ended.set_result(found.get(run_id))
                with suppress(TimeoutError):
                    async with asyncio.timeout(_POLL_SECONDS):
                        await self._woken.wait()
        finally:
            self._watcher = None
