"""The outside world: the target of steps, the alerts' contact, and where workers say what they were given."""

import asyncio
import math
import time
from contextlib import asynccontextmanager

from aiohttp import web

from chaos.drill.evidence import Call
from support.waiting import until

_WORK_SECONDS = 0.08  # so that a fault always finds some calls in flight


class Witness:
    def __init__(self, seen):
        self._seen = seen
        self.mood = None  # "hangs", "resets" or "answers 500"
        self.spoilt = 0  # calls that met a mood
        self.stalled_worker, self.has_stalled = None, False

    async def _handle(self, request):
        try:
            body = await request.json()
        except ConnectionError:  # the caller was killed in mid-sentence
            return web.Response(status=400)
        if request.path != "/alert":
            call = Call(body["run"], body.get("record"), request.headers.get("Idempotency-Key", ""), time.time())
            self._seen.calls.append(call)
        await asyncio.sleep(_WORK_SECONDS)
        if request.path == "/task" and body["worker"] == self.stalled_worker:
            self.has_stalled = True
            await until(lambda: self.stalled_worker is None, "the worker to be killed", math.inf)
            return web.Response(status=500)
        if request.path != "/task" and self.mood:
            return await self._misbehave(request)
        if request.path == "/alert":
            self._seen.alerts.append(body)
            self._seen.alerted_at.append(time.time())
        else:
            call.answered_at = time.time()
        return web.json_response({})

    async def _misbehave(self, request):
        self.spoilt += 1
        if self.mood == "resets" and request.transport:
            request.transport.abort()
        await until(lambda: self.mood != "hangs", "the hang to end", math.inf)
        return web.Response(status=500)

    @asynccontextmanager
    async def serving(self):
        runner = web.ServerRunner(web.Server(self._handle, access_log=None), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        try:
            yield self
        finally:
            await runner.cleanup()
