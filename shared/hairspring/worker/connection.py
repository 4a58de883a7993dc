"""A worker's side of the protocol."""

import asyncio
import logging
from contextlib import suppress
from secrets import token_hex
from typing import Any

from msgspec.structs import replace

from hairspring import _json, _limits
from hairspring._batcher import Batcher
from hairspring._protocol import BATCH, Claim, Completion, Heartbeat, Orders, Result
from hairspring.client.transport import HairspringError, Transport

_log = logging.getLogger("hairspring.worker")


class Connection:
    """Rides out a gateway that is away. A refusal, such as of the token, raises HairspringError."""

    def __init__(self, worker: str, url: str | None, token: str | None) -> None:
        self._worker = worker
        self._transport = Transport(url, token, timeout=30)
        self._batcher = Batcher(self._flush, BATCH, _limits.VALUE_BYTES)
        self._is_away = False
        self._unanswered: list[str] = []
        self._sending: asyncio.Task[Any] | None = None

    async def claim(self, claim: Claim) -> list[dict[str, Any]]:
        claim_id = token_hex(8)
        reply = await self._post("claim", replace(claim, id=claim_id, unanswered=self._unanswered), once=True)
        self._unanswered = [] if reply else [*self._unanswered, claim_id][:BATCH]
        return reply["tasks"] if reply else []

    async def heartbeat(self, ids: list[str], logs: dict[str, str], patience: float) -> Orders | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                if reply := await self._post("heartbeat", Heartbeat(self._worker, ids, logs)):
                    return Orders(reply["stop"], reply["kill"])
        return None

    def complete(self, result: Result) -> asyncio.Future[None]:
        """Done once the gateway has taken the result, or refused it."""
        # A character of text can take six bytes in JSON.
        return self._batcher.submit(result, len(result.output) + 6 * (len(result.log or "") + len(result.error or "")))

    async def leave(self) -> None:
        """A courtesy: presence runs out by itself."""
        with suppress(HairspringError, TimeoutError):
            async with asyncio.timeout(2):
                await self._transport.call("POST", "workers", self._worker, "leave")

    async def close(self) -> None:
        if self._sending:
            self._sending.cancel()
        await self._transport.close()

    async def _flush(self, results: list[Result]) -> None:
        self._sending = asyncio.current_task()
        while not (reply := await self._post("complete", Completion(self._worker, results))):
            pass
        for refused in reply["refused"]:
            _log.warning("The result of task %s was refused: the task is no longer this worker's.", refused)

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
