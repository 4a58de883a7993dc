"""Each release's data folder goes on under this version, and its clients and workers work against it."""

import asyncio
import json
import re
import signal

import nats
import pytest

from hairspring import Client
from support.access import listed
from support.cluster import PROGRAM
from support.laptop import Laptop
from support.polls import items, serving_api
from support.releases import RELEASES
from support.user import NOTE, run_program
from support.waiting import until
from support.workers import spawned

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.commit)

KEY = "{{ event.data.id }}"
OLD_PROGRAM = """
import asyncio
from hairspring import Client, HairspringError, Worker

worker = Worker()

@worker.task("double")
async def double(task):
    task.log("doubling")
    return task.input * 2

async def main():
    serving = asyncio.create_task(worker.run())
    async with Client() as client:
        steps = [{"id": "work", "task": {"name": "double", "input": "{{ event.data }}"}}]
        triggers = {"old": {"workflow": "old", "event": {"topic": "old"}}}
        await client.apply({"workflows": {"old": {"steps": steps}}, "triggers": triggers, "queues": {"old": {}}})
        [step] = (await client.wait(await client.fire("old", data=21), timeout=30))["steps"]
        assert step["output"] == 42 and "doubling" in step["attempts"][0]["log"], step
        event_id = await client.emit("old", 1)
        assert (await client.why(event_id))["event"]["event"]["id"] == event_id
        await client.add_item("old", {"n": 1})
        [item] = await client.claim_items("old", "clerk")
        await client.complete_items("old", [{"id": item["id"]}])
        assert (await client.queue("old"))["items"]["succeeded"] == 1
        try:
            await client.apply({"triggers": {"bad": {}}})
            raise AssertionError("it was applied")
        except HairspringError as error:
            assert error.status == 400 and error.problems
    worker.stop()
    await serving

asyncio.run(main())
"""


async def test_its_client_worker_and_command_line_work(release, user):
    python, program = [await asyncio.to_thread(release.program, name) for name in ("python", "hairspring")]
    async with spawned(user, python, "-c", OLD_PROGRAM) as process:
        assert await process.wait() == 0
    for command in ("runs list", "triggers show old", "why old", "status", "workers list", "export"):
        async with spawned(user, program, *command.split()) as process:
            assert await process.wait() == 0, command


async def test_its_data_folder_goes_on_and_is_not_migrated_while_it_runs(release, tmp_path):
    old = await asyncio.to_thread(release.program, "hairspring")
    laptop, file = Laptop(tmp_path), tmp_path / "definitions.json"
    url = f"http://127.0.0.1:{laptop.port}"

    async def succeeded(client, trigger, count):
        async def find():
            runs = await listed(client.runs(trigger=trigger, state="succeeded"))
            return len(runs) >= count and [await client.run(run["id"]) for run in runs[::-1]]

        return await until(find, f"{count} runs of {trigger}")

    async def publish(topic, event_id):
        async with await nats.connect(f"nats://127.0.0.1:{laptop.nats_port}") as link:
            await link.jetstream().publish(f"events.{topic}", b'{"id": 7}', headers={"ce-id": event_id})

    async def stop():
        laptop.process.send_signal(signal.SIGINT)
        assert await laptop.process.wait() == 0

    async with serving_api() as api:
        api.items = items([1, 2])
        waiting = [{"id": "first", "set": 1}, {"id": "paid", "wait_for": {"topic": "paid", "key": KEY}}]
        triggers = {
            "waiting": {"workflow": "wait", "event": {"topic": "orders"}, "key": KEY},
            "batched": {"workflow": "note", "event": {"topic": "orders"}, "batch": {"size": 2, "wait": "1h"}},
            "polling": {"workflow": "note", "poll": api.poll()},
        }
        file.write_text(json.dumps({"workflows": {"note": NOTE, "wait": {"steps": waiting}}, "triggers": triggers}))
        try:
            laptop.program = old
            await laptop.up(file)
            [token], [servers] = (tmp_path.glob(f"*/{name}") for name in ("token", "servers.env"))
            async with Client(url, token.read_text()) as admin:
                operator = (await admin.create_token("operator", "operator"))["token"]
                await publish("orders", "first")
                await succeeded(admin, "polling", 2)
                await until(lambda: listed(admin.runs(trigger="waiting", state="running")))

            environment = laptop.environment | dict(re.findall(r"export (\w+)='(.*)'", servers.read_text()))
            status, _, error = await run_program("migrate", environment=environment)
            assert status == 1 and "needs the services stopped" in error and "gateway at" in error
            await stop()

            laptop.program = PROGRAM
            assert "Made 0 changes" in await laptop.up(file)
            async with Client(url, operator) as client:
                api.items += items([3])
                await publish("orders", "first")  # a repeat
                await client.emit("paid", {"id": 7})
                [run] = await succeeded(client, "waiting", 1)
                assert [len(step["attempts"]) for step in run["steps"]] == [1, 1]
                await publish("orders", "second")
                [run] = await succeeded(client, "batched", 1)
                assert [event["id"] for event in run["events"]] == ["first", "second"]
                assert [run["event"]["data"]["id"] for run in await succeeded(client, "polling", 3)] == [1, 2, 3]
                assert (await client.why("second", kind="event"))["event"] and not await listed(client.incidents())
        finally:
            if laptop.process.returncode is None:
                await stop()
