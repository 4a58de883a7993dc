"""Task steps and functions, served by a Python worker in a process of its own."""

import asyncio
import sys
import time
from contextlib import asynccontextmanager

import psutil

from hairspring import Context, Worker
from rig import percentiles, running


async def _step(number):
    return {"step": number, "ok": True}


def _worker(name="bench", concurrency=2000, task="handle", **options):
    worker = Worker(name, concurrency=concurrency, **options)

    @worker.task(task)
    async def handle(task):
        return {"order": task.input["id"], "ok": True}

    @worker.workflow(triggers={})
    async def order(ctx: Context, id: str, steps: int):
        for number in range(steps):
            await ctx.step(f"step-{number}", _step, number)
        return {"ok": True}

    return worker


async def _serve(url, token, task, idle):
    workers = [_worker(f"idle-{number}", 10, task, url=url, token=token) for number in range(int(idle))]
    await asyncio.gather(*(worker.run() for worker in workers or [_worker(url=url, token=token)]))


@asynccontextmanager
async def _serving(rig, idle=0, task="handle"):
    """Gives the process of the worker that has room for all the work."""
    command = sys.executable, __file__, rig.url, rig.token, task
    processes = [await asyncio.create_subprocess_exec(*command, str(count)) for count in dict.fromkeys((0, idle))]
    try:
        async with asyncio.timeout(60):
            while len([found async for found in rig.client.workers()]) <= idle:
                await asyncio.sleep(0.05)
        yield psutil.Process(processes[0].pid)
    finally:
        for process in processes:
            process.kill()
            await process.wait()


async def _throughput(dsn, count, workflow, idle=0, task="handle", **trigger):
    from speed import definitions, orders  # the worker's process needs none of the harness

    async with running(dsn) as rig:
        await rig.client.apply(definitions(workflow, **trigger))
        async with _serving(rig, idle, task) as process:
            before = sum(process.cpu_times()[:2])
            result = await rig.throughput(orders(count))
            result["cpu_us_per_run"]["worker"] = round(1e6 * (sum(process.cpu_times()[:2]) - before) / count, 1)
            return result


def _tasks(count):
    task = {"name": "handle", "input": "{{ event.data }}"}
    return {"inputs": {"id": {"type": "string"}}, "steps": [{"id": f"step{n}", "task": task} for n in range(count)]}


async def one_task_step(dsn, count=50_000):
    return await _throughput(dsn, count, _tasks(1))


async def three_task_steps(dsn, count=20_000):
    return await _throughput(dsn, count, _tasks(3))


async def one_task_step_beside_500_idle_workers(dsn, count=50_000):
    """They are in the same pool, and wait for another task."""
    return await _throughput(dsn, count, _tasks(1), idle=500, task="other")


async def one_task_step_shared_with_500_small_workers(dsn, count=50_000):
    return await _throughput(dsn, count, _tasks(1), idle=500)


def function_of(steps):
    async def workload(dsn):
        workflow = _worker().definitions()["workflows"]["order"]
        return await _throughput(dsn, 60_000 // (steps + 1), workflow, inputs={"steps": steps})

    workload.__name__ = f"a_function_of_{steps}"
    return workload


async def calls(dsn, count=525):
    import harness

    async with running(dsn) as rig, _serving(rig):
        await rig.client.apply(_worker().definitions() | {"triggers": {"orders": {"workflow": "order", "manual": {}}}})
        took = []
        for number in range(count):
            began = time.time()
            assert await rig.client.call("orders", {"id": str(number), "steps": 3}) == {"ok": True}
            took.append(time.time() - began)
            await asyncio.sleep(max(0, began + 1 / harness.W3_RATE - time.time()))
        return percentiles(took[harness.W3_WARMUP :])


if __name__ == "__main__":
    import uvloop

    uvloop.run(_serve(*sys.argv[1:]))
