"""A worker's lease while PostgreSQL is away."""

import signal
import time

from support.cluster import kill
from support.waiting import until
from support.workers import claim, speak, task_step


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
