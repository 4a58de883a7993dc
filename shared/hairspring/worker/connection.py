"""A worker's side of the protocol."""

import asyncio
import logging
import time
from contextlib import suppress
from secrets import token_hex
from typing import Any

from msgspec.structs import replace

from hairspring import _json, _limits
from hairspring._batcher import Batcher
from hairspring._protocol import (
    BATCH,
    Checkpoint,
    Checkpoints,
    Claim,
    Completion,
    Heartbeat,
    Orders,
    Result,
    TaskCheckpoints,
)
from hairspring.client.transport import HairspringError, Transport
from hairspring.worker.task import Task

_log = logging.getLogger("hairspring.worker")


def _weight(sent: Result | Checkpoint) -> int:
    """A character of text can take six bytes in JSON."""
    return len(sent.output) + 6 * (len(sent.log or "") + len(sent.error or ""))


class Connection:
    """Rides out a gateway that is away. A refusal, such as of the token, raises HairspringError."""

    def __init__(self, worker: str, url: str | None, token: str | None) -> None:
        self._worker = worker
        self._transport = Transport(url, token, timeout=30)
        self._batcher = Batcher(self._flush, BATCH, _limits.VALUE_BYTES)
        self._checkpoints = Batcher(self._flush_checkpoints, BATCH, _limits.VALUE_BYTES)
        self._is_away = False
        self._unanswered: list[str] = []
        self._sending: dict[str, asyncio.Task[Any] | None] = {}

    async def claim(self, claim: Claim) -> list[Task]:
        claim_id = token_hex(8)
        reply = await self._post("claim", replace(claim, id=claim_id, unanswered=self._unanswered), once=True)
        self._unanswered = [] if reply else [*self._unanswered, claim_id][:BATCH]
        if not reply:
            return []
        offset, has_bytes = reply.get("now", 0) - time.monotonic(), _json.BYTES.encode() in _json.encode(reply)
        return [Task(claimed, offset, has_bytes) for claimed in reply["tasks"]]

    async def heartbeat(self, ids: list[str], logs: dict[str, str], patience: float) -> Orders | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                if reply := await self._post("heartbeat", Heartbeat(self._worker, ids, logs)):
                    return Orders(reply["stop"], reply["kill"])
        return None

    def complete(self, result: Result) -> asyncio.Future[None]:
        """Done once the gateway has taken the result, or refused it."""
        return self._batcher.submit(result, _weight(result) + (sum(map(_weight, result.steps)) if result.steps else 0))

    def checkpoint(self, task: Task, step: Checkpoint) -> asyncio.Future[None]:
        """Done once it is on disk, or the task has been marked as refused."""
        return self._checkpoints.submit((task, step), _weight(step))

    async def leave(self) -> None:
        """A courtesy: presence runs out by itself."""
        with suppress(HairspringError, TimeoutError):
            async with asyncio.timeout(2):
                await self._transport.call("POST", "workers", self._worker, "leave")

    async def close(self) -> None:
        for sending in filter(None, self._sending.values()):
            sending.cancel()
        await self._transport.close()

    async def _flush(self, results: list[Result]) -> None:
        for refused in (await self._deliver("complete", Completion(self._worker, results)))["refused"]:
            _log.warning("The result of task %s was refused: the task is no longer this worker's.", refused)

    async def _flush_checkpoints(self, items: list[tuple[Task, Checkpoint]]) -> None:
        by_task: dict[str, TaskCheckpoints] = {}
        for task, step in items:
            (by_task.get(task.id) or by_task.setdefault(task.id, TaskCheckpoints(task.id, []))).steps.append(step)
        reply = await self._deliver("checkpoint", Checkpoints(self._worker, list(by_task.values())))
        if leaving := {*reply["stop"], *(refused := set(reply["kill"]))}:
            for task, _ in items:
                task.must_leave |= task.id in leaving
                task.is_refused |= task.id in refused

    async def _deliver(self, action: str, body: object) -> Any:
        self._sending[action] = asyncio.current_task()
        while not (reply := await self._post(action, body)):
            pass
        return reply

    async def _post(self, action: str, body: object, once: bool = False) -> Any:
        """None if there was no answer."""
        try:
            reply = await self._transport.call("POST", "tasks", action, body=_json.encode(body), once=once)
        except HairspringError as error:
            if error.status is not None and error.status < 500 and error.status not in (408, 429):
                raise
            if not self._is_away:
                _log.warning("%s The worker keeps trying.", error)
            self._is_away = True
            await asyncio.sleep(0.25)
            return None
        self._is_away = False
        return reply
