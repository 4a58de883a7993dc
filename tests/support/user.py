"""One user of a cluster, with the shorthands that tests share."""

import asyncio
import json
from contextlib import AsyncExitStack, asynccontextmanager

import aiohttp
import nats

from hairspring import Client
from hairspring_core.runs.states import ENDINGS
from support.cluster import CLEAN_ENVIRONMENT, PROGRAM
from support.waiting import until

NOTE = {"steps": [{"id": "keep", "set": "{{ event.data }}"}]}


async def run_program(*arguments, stdin=b"", environment=CLEAN_ENVIRONMENT, cwd=None, program=PROGRAM):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        program, *map(str, arguments), stdin=pipe, stdout=pipe, stderr=pipe, env=environment, cwd=cwd
    )
    out, err = await process.communicate(stdin)
    return process.returncode, out.decode(), err.decode()


class User(Client):
    def __init__(self, cluster, name):
        super().__init__(cluster.url, cluster.token)
        self.cluster, self.name = cluster, name

    async def define(self, steps=None, *, name=None, workflow=None, **trigger):
        """Applies a workflow and a trigger that are named after the test, and listen to a topic of that name."""
        name = name or self.name
        if not {"manual", "event", "schedule", "activity"} & trigger.keys():
            trigger["event"] = {"topic": name}
        workflow = workflow or ({"steps": steps} if steps else NOTE)
        await self.apply({"workflows": {name: workflow}, "triggers": {name: {"workflow": name, **trigger}}})

    async def all_runs(self, trigger=None, **filters):
        """Oldest first."""
        return [run async for run in self.runs(trigger=trigger or self.name, **filters)][::-1]

    async def reach(self, count, states=ENDINGS, trigger=None, patience=30):
        """The trigger's runs, once `count` of them are in one of these states."""

        async def enough():
            counts = (await self.trigger(trigger or self.name))["runs"]
            return sum(counts[state] for state in states) >= count

        await until(enough, f"{count} runs in {states}", patience)
        return await self.all_runs(trigger)

    async def run_once(self, steps, data=None, **trigger):
        await self.define(steps, **trigger)
        return await self.wait(await self.fire(self.name, data=data), timeout=30)

    async def settle(self):
        """Returns once every event published so far has been evaluated, since events are evaluated in order."""
        await self.define(name="barrier")
        event_id = await self.emit("barrier")

        async def seen():
            return event_id in [run["event_id"] async for run in self.runs(trigger="barrier", limit=1)]

        await until(seen, "the evaluator to catch up")

    async def publish(self, data, id=None, topic=None, headers=None):
        headers = {**({"ce-id": id} if id else {}), **(headers or {})}
        body = data if isinstance(data, bytes) else json.dumps(data).encode()
        await self.nats.jetstream().publish(f"events.{topic or self.name}", body, headers=headers or None)

    async def request(self, method, path, token=True, headers=None, **options):
        headers = {**({"Authorization": f"Bearer {self.cluster.token}"} if token else {}), **(headers or {})}
        async with self.http.request(method, self.cluster.url + path, headers=headers, **options) as response:
            return response.status, await response.json(content_type=None)

    async def command(self, *arguments, **options):
        environment = {**CLEAN_ENVIRONMENT, "HAIRSPRING_URL": self.cluster.url, "HAIRSPRING_TOKEN": self.cluster.token}
        return await run_program(*arguments, environment=environment, **options)


@asynccontextmanager
async def connected(cluster, name="job"):
    async def ignore(_):
        pass

    async with AsyncExitStack() as stack:
        user = await stack.enter_async_context(User(cluster, name))
        user.http = await stack.enter_async_context(aiohttp.ClientSession())
        user.nats = await nats.connect(
            [f"nats://127.0.0.1:{port}" for port in cluster.nats_ports],
            reconnect_time_wait=0.1,
            max_reconnect_attempts=-1,
            error_cb=ignore,
        )
        stack.push_async_callback(user.nats.close)
        yield user
