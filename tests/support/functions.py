"""Workflows that are functions, served in this process."""

import asyncio
from contextlib import asynccontextmanager, suppress

from hairspring import Worker
from support.waiting import until


def worker_of(user, **options):
    return Worker(url=user.cluster.url, token=user.cluster.token, pool=user.name, **options)


@asynccontextmanager
async def deployed(user, *functions, **options):
    """The first function takes the test's name and the options. Leaving it is like a kill: nothing in hand is reported."""
    worker = worker_of(user, lease=1, concurrency=100)
    worker.workflow(name=user.name, **options)(functions[0])
    for function in functions[1:]:
        worker.workflow(function)
    await user.apply(worker.definitions())
    running = asyncio.create_task(worker.run())
    try:
        yield worker
    finally:
        running.cancel()
        with suppress(asyncio.CancelledError):
            await running


async def waits(user, run_id, text):
    async def says():
        run = await user.run(run_id)
        assert run["finished_at"] is None, run["reason"]
        return text in (run["reason"] or "")

    await until(says, f"the reason {text!r}")


def states(run):
    return {step["id"]: step["state"] for step in run["steps"]}
