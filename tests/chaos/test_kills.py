"""Two replicas of every service, steady load with duplicates, and each service struck in turn."""

import asyncio
import json
import random
import signal
from collections import Counter
from contextlib import asynccontextmanager, suppress
from itertools import count

import aiohttp
import nats.errors

from hairspring.messages.overview import SERVICES
from support.cluster import kill
from support.waiting import until
from support.windows import busiest

RATE = 150


class Load:
    def __init__(self, user):
        self.user, self.sent, self.accepted = user, set(), set()
        self._numbers, self._random = count(), random.Random(7)

    async def _send(self, id):
        user = self.user
        with suppress(aiohttp.ClientError, nats.errors.Error, TimeoutError):
            if self._random.random() < 0.5:
                await user.publish({"id": id}, id)
            else:
                url = self._random.choice(user.cluster.replicas["gateway"]).url
                headers = {"Authorization": f"Bearer {user.cluster.token}", "Idempotency-Key": id}
                async with user.http.post(f"{url}/v1/events/job", json={"id": id}, headers=headers) as response:
                    if response.status != 202:
                        return
            self.accepted.add(id)

    async def _produce(self):
        for _ in range(6000):
            self.sent.add(id := f"e-{next(self._numbers)}")
            await asyncio.gather(self._send(id), self._send(id), asyncio.sleep(0.02))

    @asynccontextmanager
    async def flowing(self):
        producers = [asyncio.create_task(self._produce()) for _ in range(2)]
        try:
            yield
        finally:
            for producer in producers:
                producer.cancel()

    async def progress(self):
        """Returns once events sent from now on are finishing."""
        wanted = len(self.sent) + 20

        async def finished():
            rows = await self.user.cluster.sql("select max(substr(event_id, 3)::int) from hairspring.finished_runs")
            return (rows[0][0] or 0) >= wanted

        await until(finished, "work to resume", patience=60)


async def prepare(launch, target):
    user = await launch(replicas=2)
    steps = [
        {"id": "call", "http": {"url": f"{target.url}/slow", "json": "{{ event.data }}"}},
        {"id": "nap", "wait": {"for": "50ms"}},
        {"id": "tell", "publish": {"topic": "echo", "data": "{{ event.data }}"}},
    ]
    await user.define(steps, rate_limit={"per_second": RATE})
    await user.define(name="echo", event={"topic": "echo"}, dedupe=False)
    await user.pause("echo")
    return user, Load(user)


async def check(user, load, target):
    """Returns how many steps reached the target more than once."""
    await user.settle()
    runs = await user.reach(len(await user.all_runs()), patience=60)
    fired = Counter(run["event_id"] for run in runs)
    assert load.accepted <= fired.keys() <= load.sent
    assert set(fired.values()) == {1}
    assert {run["state"] for run in runs} == {"succeeded"}
    assert all(len(step["attempts"]) == 1 for run in runs for step in run["steps"])
    assert busiest(runs, 1) <= RATE
    calls = Counter((json.loads(call.body)["id"], call.headers["Idempotency-Key"]) for call in target.calls)
    assert sorted(id for id, _ in calls) == sorted(fired)
    await user.settle()
    assert (await user.trigger("echo"))["runs"]["pending"] == len(runs)
    return sum(calls.values()) - len(calls)


async def victims(cluster, name):
    if name == "trigger-evaluator":
        return [await cluster.active_evaluator()]
    return cluster.replicas[name]


async def test_kill_9_of_each_service_loses_nothing_and_repeats_no_run(launch, target):
    user, load = await prepare(launch, target)
    async with load.flowing():
        await load.progress()
        for name in SERVICES:
            for child in await victims(user.cluster, name):
                kill(child)
                await load.progress()
                await user.cluster.revive(child)
    await check(user, load, target)


async def test_sigterm_to_everything_in_turn_repeats_no_step(launch, target):
    user, load = await prepare(launch, target)
    async with load.flowing():
        await load.progress()
        for name in SERVICES:
            for child in user.cluster.replicas[name]:
                await asyncio.to_thread(kill, child, signal.SIGTERM)
                assert child.process.returncode == 0
                await user.cluster.revive(child)
        await load.progress()
    assert await check(user, load, target) == 0


async def test_frozen_services_are_replaced_and_do_no_harm_when_they_thaw(launch, target):
    user, load = await prepare(launch, target)
    async with load.flowing():
        await load.progress()
        frozen = [
            await user.cluster.active_evaluator(),
            *(user.cluster.replicas[name][0] for name in ("workflow-runner", "clock")),
        ]
        for child in frozen:
            child.process.send_signal(signal.SIGSTOP)
        await load.progress()
        await until(lambda: user.cluster.sql("select from hairspring.runners having count(*) = 1"))
        for child in frozen:
            child.process.send_signal(signal.SIGCONT)
        await load.progress()
    await check(user, load, target)


async def test_a_crash_of_postgres_and_then_of_nats(launch, target):
    user, load = await prepare(launch, target)
    postgres = user.cluster.postgres
    async with load.flowing():
        await load.progress()
        kill(postgres.child, signal.SIGQUIT)
        postgres.child.start()
        await postgres.child.wait_until(postgres.is_ready)
        await load.progress()
        await asyncio.to_thread(kill, user.cluster.nats.child, signal.SIGTERM)
        await user.cluster.start_nats()
        await load.progress()
    await check(user, load, target)
    assert [incident async for incident in user.incidents()] == []
