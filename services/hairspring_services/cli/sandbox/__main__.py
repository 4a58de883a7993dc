"""Starts private servers, prints the path of its socket, and serves one test at a time until standard input closes."""

import asyncio
import os
import secrets
import signal
import sys
import tempfile
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import uvloop

from hairspring.testing._link import LINE_BYTES, Link
from hairspring_core.config import Config
from hairspring_core.runtime.logs import configure_logs
from hairspring_core.store import migrate
from hairspring_core.store.database import open_pool, watch_over
from hairspring_core.store.sandbox.owed import prepare_owed
from hairspring_core.store.sandbox.resetting import prepare_reset
from hairspring_core.store.sandbox.skipping import make_skippable
from hairspring_core.values import data, limits
from hairspring_core.values.errors import UserError
from hairspring_services.cli.sandbox.installation import Installation, Pools
from hairspring_services.cli.up.nats import Nats
from hairspring_services.cli.up.postgres import Postgres
from hairspring_services.cli.up.processes import claim_port


async def _start_servers(stack: AsyncExitStack, folder: Path) -> Config:
    nats, postgres = Nats(folder, claim_port(0, ""), "events"), Postgres(folder, is_durable=False)
    stack.callback(postgres.clean_up)
    postgres.prepare()
    for server in (nats, postgres):
        server.child.start()
        stack.push_async_callback(server.child.stop, 5)
    for server in (nats, postgres):
        await server.child.wait_until(server.is_ready)
    await make_skippable(postgres.url)
    await migrate.migrate(postgres.url, False)
    return Config(postgres.url, [nats.url], secrets.token_hex(32), stream_bytes=256 * limits.MIB, drain_seconds=0)


async def _serve(stack: AsyncExitStack) -> None:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hairspring-sandbox-", dir="/tmp")))
    config = await _start_servers(stack, folder)
    watch = watch_over(config.database_url, "sandbox", False)
    pools = Pools(*await asyncio.gather(*(open_pool(watch, size, at_once=True) for size in (4, 1, 1, 1, 1))))
    for pool in pools:
        stack.callback(pool.close)
    await prepare_reset(pools.own)
    await prepare_owed(pools.own)
    one_at_a_time = asyncio.Lock()

    async def serve_test(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async with one_at_a_time, Installation(config, pools, link := Link(reader, writer)) as installation:
            await link.serve(installation.handle)

    await asyncio.start_unix_server(serve_test, folder / "socket", limit=LINE_BYTES)
    ended, loop = asyncio.Event(), asyncio.get_running_loop()
    loop.add_reader(sys.stdin, ended.set)
    loop.add_signal_handler(signal.SIGTERM, ended.set)
    print(data.encode({"socket": str(folder / "socket")}).decode(), flush=True)
    await ended.wait()
    loop.remove_reader(sys.stdin)
    with suppress(TimeoutError):
        await asyncio.wait_for(one_at_a_time.acquire(), 2)


async def _main() -> None:
    for name in [name for name in os.environ if name.startswith("HAIRSPRING_")]:  # no real secret or server
        del os.environ[name]
    os.environ["HAIRSPRING_LOG_LEVEL"] = "error"
    configure_logs("sandbox")
    try:
        async with AsyncExitStack() as stack:
            await _serve(stack)
    except UserError as error:
        print(data.encode({"error": str(error)}).decode(), flush=True)
    os._exit(0)  # a test that was cut short has left services, which could only wait for their servers


uvloop.run(_main())
