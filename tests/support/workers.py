"""Workers for tests: in this process, as processes of their own, and spoken by hand."""

import asyncio
import os
import signal
from contextlib import asynccontextmanager, suppress

from hairspring import Worker
from support.cluster import CLEAN_ENVIRONMENT
from support.waiting import until


def task_step(user, timeout=None, retry=None, **task):
    """A step whose task is named after the test."""
    step = {"id": "work", "task": {"name": user.name, "input": "{{ event.data }}", **task}}
    return [step | {name: value for name, value in (("timeout", timeout), ("retry", retry)) if value}]


@asynccontextmanager
async def working(user, function, name=None, url=None, **options):
    worker = Worker(name or user.name, url=url or user.cluster.url, token=user.cluster.token, **options)
    worker.task(user.name)(function)
    running = asyncio.create_task(worker.run())

    async def is_present():
        return any([found["name"] == worker.name and found["state"] != "gone" async for found in user.workers()])

    try:
        await until(is_present, "the worker")
        yield worker
    finally:
        running.cancel()
        with suppress(asyncio.CancelledError):
            await running


@asynccontextmanager
async def spawned(user, *command):
    environment = {**CLEAN_ENVIRONMENT, "HAIRSPRING_URL": user.cluster.url, "HAIRSPRING_TOKEN": user.cluster.token}
    process = await asyncio.create_subprocess_exec(*command, env=environment, start_new_session=True)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()


async def speak(user, action, worker="by-hand", **body):
    status, reply = await user.request("POST", f"/v1/tasks/{action}", json={"worker": worker, **body})
    assert status == 200, reply
    return reply


async def claim(user, **options):
    return (await speak(user, "claim", tasks=[user.name], **options))["tasks"]


async def reason_says(user, run_id, text):
    async def says():
        return text in ((await user.run(run_id))["reason"] or "")

    await until(says, f"the reason {text!r}")
