"""A worker's tasks when an answer is lost, or PostgreSQL is away."""

import os
import signal
import time

import aiohttp
import asyncpg
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from support.waiting import until
from support.workers import claim, speak, task_step, working


async def test_a_task_whose_claim_got_no_answer_is_offered_again_and_uses_no_retry(user):
    await user.define(task_step(user, retry={"max": 0}))
    kept_id = await user.fire(user.name)
    [kept] = await claim(user, worker=user.name, id="answered", lease=600)
    lost, served = [], []

    async def lose_the_first_tasks(request):
        options = {"data": await request.read(), "headers": {"Authorization": request.headers["Authorization"]}}
        async with aiohttp.request("POST", user.cluster.url + request.path, **options) as response:
            reply = await response.json()
        if reply.get("tasks") and not lost:
            lost.extend(task["run_id"] for task in reply["tasks"])
            request.transport.abort()
        return web.json_response(reply)

    async with (
        RawTestServer(lose_the_first_tasks) as proxy,
        working(user, lambda task: served.append(task.run_id), url=str(proxy.make_url("")), lease=600),
    ):
        run = await user.wait(await user.fire(user.name), timeout=30)
    assert (run["state"], len(run["steps"][0]["attempts"])) == ("succeeded", 1)
    assert lost == served == [run["id"]]
    assert await speak(user, "complete", user.name, results=[{"id": kept["id"]}]) == {"refused": []}
    assert (await user.wait(kept_id, timeout=30))["state"] == "succeeded"


async def test_a_lease_outlives_an_outage_of_postgres(launch):
    """The crash of one backend restarts all, and leaves the server's start time as far behind as a long recovery does."""
    user = await launch(without=["constraint-listener", "clock"])
    postgres = user.cluster.postgres
    await user.define(task_step(user))
    run_id = await user.fire(user.name)
    [task] = await claim(user, lease=1)
    [[expires_at]] = await user.cluster.sql("select expires_at from hairspring.tasks")
    await until(lambda: time.time() > expires_at.timestamp(), "the lease to run out")

    victim, bystander = [await asyncpg.connect(postgres.url) for _ in range(2)]
    os.kill(victim.get_server_pid(), signal.SIGKILL)
    await until(bystander.is_closed, "the server to restart")
    await postgres.child.wait_until(postgres.is_ready)

    assert await user.cluster.sql("select from fn.revoke_tasks(1)") == []
    await user.run(run_id)  # the client repeats this until the gateway has reconnected
    assert await speak(user, "complete", results=[{"id": task["id"]}]) == {"refused": []}
    assert (await user.wait(run_id, timeout=30))["state"] == "succeeded"
