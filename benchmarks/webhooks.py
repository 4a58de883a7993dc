"""Signed webhooks accepted per second, beside a bare aiohttp handler under the same load."""

import asyncio
import hmac
import json
import re
import time
from urllib.parse import urlsplit

import harness
import psutil

from rig import running
from speed import sink

SECRET = "a secret for measuring"
CONNECTIONS = 256
PATIENCE_SECONDS = 120
_LENGTH = re.compile(rb"(?i)content-length: (\d+)")


def deliveries(count):
    """As GitHub sends them, and made in advance, so that signing is not measured."""
    requests = []
    for event in map(harness.order_event, range(count)):
        body = json.dumps(event, separators=(",", ":")).encode()
        headers = {
            "Host": "127.0.0.1",
            "User-Agent": "GitHub-Hookshot/0000000",
            "Content-Type": "application/json",
            "Content-Length": len(body),
            "X-GitHub-Event": "push",
            "X-GitHub-Delivery": event["id"],
            "X-Hub-Signature-256": f"sha256={hmac.digest(SECRET.encode(), body, 'sha256').hex()}",
        }
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        requests.append(f"POST /hooks/github HTTP/1.1\r\n{lines}\r\n".encode() + body)
    return requests


class Sender(asyncio.Protocol):
    """One request at a time on one connection. An HTTP library would cost more than the handler that it measures."""

    def __init__(self, requests):
        self._requests, self._received = requests, b""
        self.statuses, self.done = [], asyncio.get_running_loop().create_future()

    def connection_made(self, transport):
        self._transport = transport

    def send(self):
        if request := next(self._requests, None):
            self._transport.write(request)
        else:
            self._transport.close()

    def data_received(self, data):
        self._received += data
        head, end, body = self._received.partition(b"\r\n\r\n")
        if end and len(body) == int(_LENGTH.search(head)[1]):
            self.statuses.append(int(head[9:12]))
            self._received = b""
            self.send()

    def connection_lost(self, error):
        if not self.done.done():
            self.done.set_result(None)


async def load(port, requests, status, cpu_seconds):
    loop, queue = asyncio.get_running_loop(), iter(requests)
    senders = [Sender(queue) for _ in range(CONNECTIONS)]
    for sender in senders:
        await loop.create_connection(lambda sender=sender: sender, "127.0.0.1", port)
    cpu, started = cpu_seconds(), time.perf_counter()
    for sender in senders:
        sender.send()
    await asyncio.wait_for(asyncio.gather(*(sender.done for sender in senders)), PATIENCE_SECONDS)
    seconds, count = time.perf_counter() - started, len(requests)
    spent = {name: round(1e6 * (total - cpu[name]) / count, 1) for name, total in cpu_seconds().items()}
    answered = sum(sender.statuses.count(status) for sender in senders)
    assert answered == count, f"{answered} of {count} requests were answered with {status}"
    return {"n": count, "per_s": round(count / seconds), "cpu_us_per_request": spent}


async def signed_webhooks(dsn, count=50_000):
    """Every delivery is verified, on disk before its answer, and then relayed and evaluated. No trigger matches it."""
    async with running(dsn, HAIRSPRING_SECRET_GITHUB=SECRET) as rig:
        await rig.client.apply({"webhooks": {"github": {"verify": "github", "secret": "GITHUB"}}})
        result = await load(urlsplit(rig.url).port, deliveries(count), 202, rig.cpu_seconds)
        stored = await rig.database.fetchval("select last_value from hairspring.inbox_id_seq")
        assert stored == count, f"{stored} of {count} deliveries were stored"
        return result


async def bare_handler(_, count=50_000):
    """It reads the body and answers 200, with no router."""
    async with sink(count) as (port, process):
        processes = {"handler": psutil.Process(process.pid), "producer": psutil.Process()}

        def cpu_seconds():
            return {name: harness.cpu_seconds([process]) for name, process in processes.items()}

        return await load(port, deliveries(count), 200, cpu_seconds)
