"""Task steps, served by a Python worker in a process of its own."""

import asyncio
import sys

import psutil

from hairspring import Worker
from rig import running


async def _serve(url, token):
    worker = Worker("bench", concurrency=2000, url=url, token=token)

    @worker.task("handle")
    async def handle(task):
        return {"order": task.input["id"], "ok": True}

    await worker.run()


async def _task_steps(dsn, count, steps):
    from speed import ORDER, definitions, orders  # the worker's process needs none of the harness

    task = {"name": "handle", "input": "{{ event.data }}"}
    async with running(dsn) as rig:
        await rig.client.apply(definitions(ORDER | {"steps": [{"id": f"step{n}", "task": task} for n in range(steps)]}))
        worker = await asyncio.create_subprocess_exec(sys.executable, __file__, rig.url, rig.token)
        try:
            async with asyncio.timeout(30):
                while not [found async for found in rig.client.workers()]:
                    await asyncio.sleep(0.05)
            process = psutil.Process(worker.pid)
            before = sum(process.cpu_times()[:2])
            result = await rig.throughput(orders(count))
            result["cpu_us_per_run"]["worker"] = round(1e6 * (sum(process.cpu_times()[:2]) - before) / count, 1)
            return result
        finally:
            worker.terminate()
            await worker.wait()


async def one_task_step(dsn, count=50_000):
    return await _task_steps(dsn, count, 1)


async def three_task_steps(dsn, count=20_000):
    return await _task_steps(dsn, count, 3)


if __name__ == "__main__":
    import uvloop

    uvloop.run(_serve(*sys.argv[1:]))
