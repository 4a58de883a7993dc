"""The `worker` and `workers` commands."""

import shutil
import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

from hairspring.client import Client
from hairspring.worker import Worker
from hairspring.worker.program import run_program
from hairspring_core.values.errors import UserError
from hairspring_services.cli.output import print_json, print_list, print_table
from hairspring_services.cli.programs import is_program, load_worker


async def serve(arguments: Namespace) -> None:
    if not arguments.task:
        if len(arguments.program) > 1 or not is_program(Path(arguments.program[0])):
            raise UserError("Name a Python worker as MODULE:NAME, or give --task NAME for a program.")
        if (arguments.pool, arguments.concurrency, arguments.lease, arguments.grace) != ("default", 1, 10, 25):
            raise UserError("A Python worker takes its pool, concurrency, lease and grace from its own Worker(…).")
        await _serve_module(arguments.program[0], arguments.name)
        return
    if not shutil.which(arguments.program[0]):
        raise UserError(f"There is no program {arguments.program[0]!r} that can be run.")
    try:
        worker = Worker(
            arguments.name, arguments.pool, arguments.concurrency, lease=arguments.lease, grace=arguments.grace
        )
        for name in arguments.task:
            worker.task(name)(partial(run_program, arguments.program))
    except ValueError as error:
        raise UserError(f"Cannot start the worker: {error}.") from None
    print(f"{worker.name} serves {', '.join(arguments.task)} in the pool {worker.pool}.", file=sys.stderr)
    await worker.run()


async def _serve_module(program: str, name: str | None) -> None:
    worker = load_worker(program)
    worker.name = name or worker.name
    print(f"{worker.name} serves {program} in the pool {worker.pool}.", file=sys.stderr)
    try:
        await worker.run()
    except ValueError as error:
        raise UserError(f"Cannot start the worker: {error}.") from None


async def list_workers(arguments: Namespace) -> None:
    async with Client() as client:
        items = [item async for item in client.workers(pool=arguments.pool, limit=arguments.limit)]
    columns = {name.upper(): name for name in ("name", "pool", "state", "running", "tasks")} | {"SEEN": "seen_at"}
    print_list(items, arguments.json, columns, "No workers.", lambda worker: {"tasks": ", ".join(worker["tasks"])})


async def show(arguments: Namespace) -> None:
    async with Client() as client:
        worker = await client.worker(arguments.name)
    print_json(worker) if arguments.json else print_table((), worker.items())
