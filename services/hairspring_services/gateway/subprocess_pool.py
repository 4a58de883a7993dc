"""A process beside the gateway, for work on definitions that a viewer can send.

In the gateway itself neither time slices nor a thread would do: one expression, one call into C or one collection of the
work's garbage holds up every webhook, and a thread cannot be stopped.
"""

import asyncio
import pickle
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from hairspring_core.bus.bus import Bus
from hairspring_core.bus.link import BusError
from hairspring_core.config import Config
from hairspring_core.store.database import Pool
from hairspring_core.values import limits
from hairspring_services.gateway.web import Refusal

_IDLE_SECONDS = 300
_CHECK_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class Connections:
    """The subprocess's own."""

    database: Pool
    bus: Bus

    async def connect_bus(self) -> None:
        """If NATS is away, that is for the first use of the bus to say: a job may turn out not to need it."""
        try:
            _ = self.bus.link
        except BusError:
            with suppress(BusError):
                await self.bus.connect()


@dataclass(frozen=True, slots=True)
class JobLimits:
    what: str
    seconds: int
    memory: int
    most_requests: int  # requests at once, the one in hand included; each holds its body
    grace_seconds: (
        float  # how long a job goes on once its caller has left, since ending it costs the next a new process
    )


PLANS = JobLimits(
    "plan", seconds=115, memory=2048 * limits.MIB, most_requests=4, grace_seconds=0
)  # a client waits for two minutes
PREVIEWS = JobLimits("preview", seconds=15, memory=512 * limits.MIB, most_requests=128, grace_seconds=2)

# A function of a module, or a partial of one, since it is pickled. It returns the reply's body.
type Job = Callable[[Connections], Awaitable[Any]]


def frame(value: object) -> bytes:
    body = pickle.dumps(value)
    return len(body).to_bytes(8) + body


async def unframe(reader: asyncio.StreamReader) -> Any:
    return pickle.loads(await reader.readexactly(int.from_bytes(await reader.readexactly(8))))


class SubprocessPool:
    """Does one job at a time. The process starts with the first, and ends when none has come for a while."""

    def __init__(self, config: Config, job_limits: JobLimits) -> None:
        self._config, self._job_limits = config, job_limits
        self._lock, self._reserved = asyncio.Lock(), 0
        self._process: Process | None = None
        self._idle: asyncio.TimerHandle | None = None

    @contextmanager
    def reserve(self) -> Iterator[None]:
        """Counts a request against the limit. Entered before the request's body is read."""
        if self._reserved >= self._job_limits.most_requests:
            raise Refusal(
                429, f"This gateway has its limit of {self._reserved} {self._job_limits.what}s in hand. Ask again."
            )
        self._reserved += 1
        try:
            yield
        finally:
            self._reserved -= 1

    async def answer(self, request: web.Request, job: Job) -> web.Response:
        async with self._lock:
            if self._idle:
                self._idle.cancel()
            try:
                reply = await self._while_wanted(request, job)
            finally:
                self._idle = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self.close)
        if type(reply) is not bytes:
            raise Refusal(*reply)
        return web.Response(body=reply, content_type="application/json")

    def close(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._process.kill()
        self._process = None

    async def _while_wanted(self, request: web.Request, job: Job) -> Any:
        if request.transport:
            asking = asyncio.create_task(self._ask(job))
            try:
                while request.transport and not asking.done():
                    await asyncio.wait([asking], timeout=_CHECK_SECONDS)
                if not asking.done():
                    await asyncio.wait([asking], timeout=self._job_limits.grace_seconds)
                if asking.done():
                    return asking.result()
            finally:
                if asking.cancel():  # its reply would be taken for the next job's
                    self.close()
        raise Refusal(408, "The caller has left.")

    async def _ask(self, job: Job) -> Any:
        sent = frame(job)
        if self._process is None or self._process.returncode is not None:
            command = (sys.executable, "-P", "-m", f"{__package__}.subprocess_main")
            self._process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE)
            sent = frame((self._config, self._job_limits)) + sent
        process, what = self._process, self._job_limits.what
        assert process.stdin and process.stdout
        try:
            process.stdin.write(sent)
            return await unframe(process.stdout)
        except asyncio.IncompleteReadError, RuntimeError:  # the second is uvloop's, for a pipe that has closed
            if await process.wait() == -signal.SIGALRM:
                raise Refusal(
                    413, f"The {what} took longer than its limit of {self._job_limits.seconds} seconds."
                ) from None
            raise Refusal(503, f"The process that made the {what} ended, perhaps for want of memory.") from None
