"""Steady, seeded traffic by every route. A fifth of it comes twice, and a fifth is held back and so overtaken."""

import asyncio
import hmac
import json
import time
from contextlib import suppress
from itertools import count
from random import Random

import aiohttp
import nats.errors

from chaos.drill.evidence import Event, Receipt
from chaos.drill.workload import CAP, RATE, SILENCE, WEBHOOK_SECRET

LONGEST_SECONDS = 1800
_TRIES = 60
_MOST_IN_FLIGHT = 2000
_NO_ANSWER = (aiohttp.ClientError, nats.errors.Error, OSError, ValueError)
# Seconds between bursts, and the events in each. Those under a limit come in bursts that pass it.
_PACES = {
    "job": (0.25, 1),
    "hook.job": (0.5, 1),
    "rated": (4, RATE + 2),
    "capped": (2, CAP + 2),
    "ordered": (0.5, 2),
    "task": (0.3, 1),
    "function": (0.5, 1),
    "campaign": (1, 1),
    "doomed": (0.5, 1),
}
POISON = (
    b"\xff\xfe\x00 not text",
    b'{"key": ',
    b"",
    b"null",
    b'{"key\\u0000": "\\u0000"}',
    b'{"other": "\\ud800"}',
    b'{"other": 1e999, "more": NaN}',
    b'{"other": ' + b"9" * 5000 + b"}",
    b'{"key": "' + b"k" * 2000 + b'"}',
    b'{"other": "{{ 1 / 0 }}"}',
    b"[" * 50_000 + b"]" * 50_000,
    b'"' + b"x" * 2_000_000 + b'"',
)


class Load:
    def __init__(self, seen, seed, user, url):
        self._seen, self._seed, self._user, self._url = seen, seed, user, url
        self._until = time.time() + LONGEST_SECONDS
        self._tasks = set()
        self.is_flowing = True

    def start(self, guid, has_run):
        for topic in _PACES:
            self._spawn(self._produce(topic))
        for device in ("nats", "http", "either", "lapsing"):
            self._spawn(self._beat(device))
        self._spawn(self._signal(guid, has_run))

    async def finish(self):
        """Sends nothing new, and lets what is on its way arrive."""
        self.is_flowing = False
        while self._tasks:
            await asyncio.gather(*self._tasks)
        self._seen.load_ended = time.time()

    def abandon(self):
        for task in self._tasks:
            task.cancel()

    async def poison(self):
        for number, body in enumerate(POISON):
            for topic in ("job", "ordered"):
                for route in ("nats", "http"):
                    await self._offer(f"poison-{topic}-{route}-{number}", topic, None, route, tries=1, body=body)

    async def echo(self, connection):
        """Sends a share of the services' own hints and requests again, late and out of order."""
        random = self._random("echo")

        async def repeat(message, delay):
            await asyncio.sleep(delay)
            with suppress(*_NO_ANSWER):
                await connection.publish(message.subject, message.data, message.reply)
                self._seen.echoes += 1

        async def overhear(message):
            if self.is_flowing and random.random() < (0.5 if message.reply else 0.05):
                self._spawn(repeat(message, random.uniform(0, 2)))

        for subject in ("hairspring.wake.>", "hairspring.*"):
            await connection.subscribe(subject, cb=overhear)

    def _random(self, name):
        return Random(f"{self._seed} {name}")

    def _spawn(self, work):
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._reap)

    def _reap(self, task):
        self._tasks.discard(task)
        if not task.cancelled() and task.exception():
            self._seen.mishaps.append(f"the load generator failed: {task.exception()!r}")

    def _numbers(self):
        for number in count():
            if not self.is_flowing or time.time() > self._until:
                return
            yield number

    async def _produce(self, topic):
        random, (pause, burst) = self._random(topic), _PACES[topic]
        routes = ["webhook"] if topic == "hook.job" else ["nats", "http"]
        for number in self._numbers():
            data = {"even": number % 2 == 0, "key": f"k{random.randrange(3)}"}
            if topic == "campaign":  # each audience shares half of its records with the next
                data["records"] = [f"r{number * 2 + offset}" for offset in range(4)]
            delays = [random.uniform(0, 1) if random.random() < 0.2 else 0]
            if random.random() < 0.2:
                delays.append(random.choice([0, random.uniform(0, 2)]))
            for delay, route in [(delay, random.choice(routes)) for delay in delays]:
                if len(self._tasks) < _MOST_IN_FLIGHT:
                    self._spawn(self._offer(f"{topic}-{number}", topic, data, route, delay))
            if number % burst == burst - 1:
                await asyncio.sleep(pause)

    async def _beat(self, device):
        random = self._random(device)
        for number in self._numbers():
            route = device if device in ("nats", "http") else random.choice(["nats", "http"])
            if device != "lapsing" or number % 10 < 4:
                self._spawn(self._offer(f"{device}-{number}", "beat", {"key": device}, route, tries=1))
            await asyncio.sleep(SILENCE / 4)

    async def _signal(self, guid, has_run):
        random = self._random("signal")

        async def send(id, route, delay=0):
            async def attempt():
                if route == "http":
                    return await self._post(f"/v1/constraints/{guid}", b"", {"Idempotency-Key": id})
                reply = await self._user.nats.request(f"signals.{guid}", b"", 2, headers={"Nats-Msg-Id": id})
                return "trigger" in json.loads(reply.data)

            await asyncio.sleep(delay)
            await self._insist(attempt, _TRIES)

        for number in self._numbers():
            await self._offer(id := f"gated-{number}", "gated", {}, "http")
            await has_run(id)
            await asyncio.sleep(0.3)  # in which a signal that was kept by mistake would release it
            self._seen.signals[id] = time.time()
            self._spawn(send(id, random.choice(["nats", "http"]), random.uniform(0, 1)))
            await send(id, random.choice(["nats", "http"]))
            await has_run(id, finished=True)

    async def _offer(self, id, topic, data, route, delay=0, tries=_TRIES, body=None):
        await asyncio.sleep(delay)
        event = self._seen.events.setdefault(id, Event(id, topic, data, time.time()))
        body = json.dumps(data).encode() if body is None else body

        async def attempt():
            event.copies += 1
            sequence = 0
            if route == "nats":
                stream = self._user.nats.jetstream()
                sequence = (await stream.publish(f"events.{topic}", body, 2, headers={"ce-id": id})).seq
            elif not await self._post(*self._request(event, route, body)):
                return False
            event.receipts.append(Receipt(time.time(), route, sequence))
            return True

        await self._insist(attempt, tries)

    def _request(self, event, route, body):
        if route == "http":
            token = self._user.cluster.token
            return f"/v1/events/{event.topic}", body, {"Authorization": f"Bearer {token}", "Idempotency-Key": event.id}
        signature = hmac.new(WEBHOOK_SECRET.encode(), body, "sha256").hexdigest()
        headers = {"X-Hub-Signature-256": f"sha256={signature}", "X-GitHub-Event": "job", "X-GitHub-Delivery": event.id}
        return "/hooks/hook", body, {**headers, "Content-Type": "application/json"}

    async def _post(self, path, body, headers):
        options = {"data": body, "headers": headers, "timeout": aiohttp.ClientTimeout(3)}
        async with self._user.http.post(self._url + path, **options) as response:
            await response.read()
            if response.status >= 500 and response.status != 503:
                self._seen.mishaps.append(f"the gateway answered {response.status}")
            return response.ok

    async def _insist(self, attempt, tries):
        for left in reversed(range(tries)):
            with suppress(*_NO_ANSWER):
                if await attempt():
                    return
            await asyncio.sleep(0.5 if left else 0)
