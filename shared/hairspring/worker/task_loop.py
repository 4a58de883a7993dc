"""A running worker: claims tasks while there is room, keeps their leases, and sends their results."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from hairspring._protocol import BATCH, Claim
from hairspring.worker.calling import Function, result_of
from hairspring.worker.connection import Connection
from hairspring.worker.task import Task

_LOGS_PER_BEAT = 64  # which keeps a heartbeat under the size of a batch


@dataclass(slots=True)
class _Job:
    task: Task
    runner: asyncio.Task[None]
    sent_log: str = ""
    has_result: bool = False


class TaskLoop:
    def __init__(
        self, connection: Connection, claim: Claim, functions: Mapping[str, Function], concurrency: int
    ) -> None:
        self._connection, self._claim, self._functions, self._concurrency = connection, claim, functions, concurrency
        self._jobs: dict[str, _Job] = {}  # a task is here until its result has been delivered
        self._has_room = asyncio.Event()
        self._stopping = asyncio.Event()
        self._ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def stop(self) -> None:
        """The first call lets the tasks in hand finish. A second abandons them."""
        if self._stopping.is_set():
            self._end()
        self._stopping.set()
        for job in self._jobs.values():
            job.task.must_leave = True  # a function goes on elsewhere from its next step
        self._has_room.set()

    async def run(self, grace: float) -> None:
        claiming = asyncio.create_task(self._keep_claiming())
        duties = [claiming, asyncio.create_task(self._keep_leases()), asyncio.create_task(self._drain(claiming, grace))]
        for duty in duties:
            duty.add_done_callback(self._end_on_error)
        try:
            await self._ended
        finally:
            runners = [job.runner for job in self._jobs.values()]
            for job in list(self._jobs.values()):
                self._abandon(job)
            for duty in duties:
                duty.cancel()
            await asyncio.wait([*duties, *runners], timeout=2)
            await self._connection.leave()
            await self._connection.close()

    def _end(self) -> None:
        if not self._ended.done():
            self._ended.set_result(None)

    def _end_on_error(self, done: asyncio.Task[None]) -> None:
        if not done.cancelled() and (error := done.exception()) and not self._ended.done():
            self._ended.set_exception(error)

    async def _drain(self, claiming: asyncio.Task[None], grace: float) -> None:
        await self._stopping.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(grace):
                # Hanging up on the claim could lose tasks that are on their way, so the gateway is asked to end it.
                while not claiming.done():
                    await self._connection.leave()
                    await asyncio.wait([claiming], timeout=0.5)
                while self._jobs:
                    self._has_room.clear()
                    await self._has_room.wait()
        self._end()

    async def _keep_claiming(self) -> None:
        while not self._stopping.is_set():
            self._has_room.clear()
            if (room := self._concurrency - len(self._jobs)) <= 0:
                await self._has_room.wait()
                continue
            for task in await self._connection.claim(replace(self._claim, max=min(room, BATCH))):
                job = self._jobs[task.id] = _Job(task, asyncio.create_task(self._serve(task)))
                job.runner.add_done_callback(partial(self._release, task.id))

    async def _serve(self, task: Task) -> None:
        result = await result_of(self._functions[task.name], task)
        if job := self._jobs.get(task.id):
            job.has_result = True
            await self._connection.complete(result)

    def _release(self, task_id: str, runner: asyncio.Task[None]) -> None:
        self._jobs.pop(task_id, None)
        self._has_room.set()
        self._end_on_error(runner)

    def _abandon(self, job: _Job) -> None:
        """Its place is free at once, since a function may never heed the cancellation."""
        job.task.stop_requested = True
        job.runner.cancel()
        del self._jobs[job.task.id]
        self._has_room.set()

    async def _keep_leases(self) -> None:
        while True:
            await asyncio.sleep(min(1.0, self._claim.lease / 4))
            jobs = list(self._jobs.values())
            for start in range(0, len(jobs), BATCH):
                await self._beat(jobs[start : start + BATCH])

    async def _beat(self, jobs: list[_Job]) -> None:
        grown = [job for job in jobs if job.task.logged != job.sent_log][:_LOGS_PER_BEAT]
        logs = {job.task.id: job.task.logged for job in grown}
        orders = await self._connection.heartbeat([job.task.id for job in jobs], logs, self._claim.lease / 2)
        if orders is None:
            return
        for job in grown:
            job.sent_log = logs[job.task.id]
        for task_id in orders.stop:
            if held := self._jobs.get(task_id):
                held.task.stop_requested = True
        for task_id in orders.kill:
            if (held := self._jobs.get(task_id)) and not held.has_result:
                self._abandon(held)
