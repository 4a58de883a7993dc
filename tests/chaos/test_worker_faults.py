"""Workers, runners and the gateway die while tasks are in flight."""

import signal
import sys
import time

from support.cluster import kill
from support.waiting import until
from support.workers import claim, spawned, speak, task_step

COUNT = 300
WORKER = """
import asyncio, sys
from hairspring import Worker

worker = Worker(sys.argv[1], concurrency=20, lease=2)

@worker.task("add")
async def add(task):
    await asyncio.sleep(3600 if worker.name == "doomed" else 0.1)
    return task.input + 1

asyncio.run(worker.run())
"""


async def test_no_task_is_lost_or_recorded_twice(launch):
    user = await launch(without=["constraint-listener"])
    cluster = user.cluster
    steps = [
        {"id": "one", "task": {"name": "add", "input": "{{ event.data }}"}},
        {"id": "two", "task": {"name": "add", "input": "{{ steps.one.output }}"}},
    ]
    await user.define(steps)
    for number in range(COUNT):
        await user.publish(number, id=str(number))

    async def is_full():
        return [worker["running"] async for worker in user.workers()] == [20]

    async with spawned(user, sys.executable, "-c", WORKER, "doomed"):
        await until(is_full, "the doomed worker to take tasks")
    async with spawned(user, sys.executable, "-c", WORKER, "survivor") as survivor:
        for done, name in ((20, "gateway"), (100, "workflow-runner")):
            await user.reach(done)
            kill(cluster.only(name))
            await cluster.revive(cluster.only(name))
        runs = await user.reach(COUNT, patience=60)
        assert survivor.returncode is None

    assert [(run["state"], run["steps"][1]["output"]) for run in runs] == [("succeeded", n + 2) for n in range(COUNT)]
    attempts = [attempt for run in runs for step in run["steps"] for attempt in step["attempts"]]
    assert sum(attempt["state"] == "succeeded" for attempt in attempts) == 2 * COUNT
    assert sum("'doomed' was lost" in (attempt["error"] or "") for attempt in attempts) == 20
    assert await cluster.sql("select from hairspring.tasks") == []


async def test_a_lease_outlives_an_outage_of_postgres(launch):
    user = await launch(without=["constraint-listener"])
    postgres = user.cluster.postgres
    await user.define(task_step(user))
    run_id = await user.fire(user.name)
    [task] = await claim(user, lease=4)
    [[expires_at]] = await user.cluster.sql("select expires_at from hairspring.tasks")

    kill(postgres.child, signal.SIGQUIT)
    await until(lambda: time.time() > expires_at.timestamp(), "the lease to run out")
    postgres.child.start()
    await postgres.child.wait_until(postgres.is_ready)

    assert await user.cluster.sql("select from hairspring.revoke_tasks(1)") == []
    await user.run(run_id)  # the client repeats this until the gateway has reconnected
    assert await speak(user, "complete", results=[{"id": task["id"]}]) == {"refused": []}
    assert (await user.wait(run_id, timeout=30))["state"] == "succeeded"
