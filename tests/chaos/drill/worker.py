"""A worker that tells the witness of each task, and of a function's step. Arguments: its name, the witness's URL, and its lease."""

import asyncio
import sys

import aiohttp

from hairspring import Worker


async def main(name, witness_url, lease):
    worker = Worker(name, concurrency=50, lease=float(lease))
    async with aiohttp.ClientSession(raise_for_status=True) as http:

        async def tell(run_id, idempotency_key):
            body, headers = {"run": run_id, "worker": name}, {"Idempotency-Key": idempotency_key}
            async with http.post(f"{witness_url}/task", json=body, headers=headers) as response:
                return await response.json()

        @worker.task("report")
        async def report(task):
            return await tell(task.run_id, task.idempotency_key)

        @worker.workflow
        async def function(ctx):
            await ctx.step("call", tell, ctx.run_id)
            await ctx.sleep("50ms")
            await ctx.call("child")

        await worker.run()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
