"""A worker that tells the witness of each task. Arguments: its name, the witness's URL, and its lease."""

import asyncio
import sys

import aiohttp

from hairspring import Worker


async def main(name, witness_url, lease):
    worker = Worker(name, concurrency=50, lease=float(lease))
    async with aiohttp.ClientSession(raise_for_status=True) as http:

        @worker.task("report")
        async def report(task):
            body, headers = {"run": task.run_id, "worker": name}, {"Idempotency-Key": task.idempotency_key}
            async with http.post(f"{witness_url}/task", json=body, headers=headers) as response:
                return await response.json()

        await worker.run()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
