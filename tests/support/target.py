"""An HTTP server on loopback for workflows to call."""

import asyncio
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import web


@dataclass
class Call:
    method: str
    path: str
    query: list
    headers: dict
    body: bytes
    at: float
    raw_path: str


class Target:
    def __init__(self):
        self.calls = []
        self.replies = []  # each is used once, in order; after them the answer is 200
        self.release = asyncio.Event()  # a call to /hang waits for this

    async def handle(self, request):
        body = await request.read()
        path = request.raw_path.partition("?")[0]
        self.calls.append(
            Call(
                request.method,
                path,
                list(request.query.items()),
                dict(request.headers),
                body,
                time.time(),
                request.raw_path,
            )
        )
        if path.startswith("/hang"):
            await self.release.wait()
        if path == "/slow":  # so that some calls are always in flight
            await asyncio.sleep(0.1)
        if path == "/reset":
            request.transport.abort()
        if path == "/echo":
            return web.json_response({"headers": dict(request.headers), "url": str(request.url), "body": body.decode()})
        return self.replies.pop(0) if self.replies else web.json_response({"ok": True})


@asynccontextmanager
async def serving():
    target = Target()
    runner = web.ServerRunner(web.Server(target.handle, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    target.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    yield target
    target.release.set()
    await runner.cleanup()
