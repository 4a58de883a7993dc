"""Runs one service as a process: connect, serve until SIGTERM, drain, disconnect."""

import asyncio
import gc
import resource
import signal
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from functools import partial

import structlog
from aiohttp import web

from hairspring_core.bus.bus import Bus
from hairspring_core.config import Config, ConfigError
from hairspring_core.runtime.health import Health
from hairspring_core.runtime.loops import Loop
from hairspring_core.runtime.presence import present, set_clocks
from hairspring_core.runtime.stalls import work_fault
from hairspring_core.store.database import UNAVAILABLE, Pool, explain, open_pool, watch_over
from hairspring_core.store.migrate import schema_fault
from hairspring_core.store.pooler import settings_fault

_log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Service:
    config: Config
    database: Pool
    bus: Bus
    health: Health
    app: web.Application
    # One connection each, for the loops that every event passes through. On a shared pool they would now and then get a
    # connection that has yet to plan their statements, which takes longer than the whole of an event's way.
    hot: list[Pool]
    connections: Callable[[], list[web.RequestHandler]]  # those open to its HTTP server


# Entering starts the service's work, and leaving drains it.
type Duties = Callable[[Service], AbstractAsyncContextManager[None]]
type Routes = Callable[[Service], None]


async def serve(name: str, config: Config, duties: Duties, routes: Routes | None = None, hot_loops: int = 0) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    _raise_file_limit()
    watch = watch_over(config.database_url, name, config.database_pooled)
    hot = [await open_pool(watch, size=1) for _ in range(hot_loops)]
    app, database = web.Application(), await open_pool(watch)
    runner = web.AppRunner(app, access_log=None, auto_decompress=False, shutdown_timeout=config.drain_seconds)
    service = Service(
        config,
        database,
        Bus(config, name),
        Health(name),
        app,
        hot,
        lambda: runner.server.connections if runner.server else [],
    )
    service.health.checks.update(
        postgres=partial(schema_fault, database), nats=service.bus.check, work=partial(_work_fault, database)
    )
    service.app.add_routes(service.health.routes())
    if routes:
        routes(service)
    await runner.setup()
    try:
        await web.TCPSite(runner, config.host, config.port, backlog=1024).start()
    except OSError as error:
        raise ConfigError(
            f"Cannot listen on port {config.port} ({error.strerror}); set HAIRSPRING_PORT to a free one."
        ) from None
    service.bus.start()
    Loop("connections", watch.look).start()
    # Batches allocate many objects and make almost no cycles, so collecting often would be wasted.
    gc.freeze()
    gc.set_threshold(200_000, 20, 100)

    if await _await_schema(service.database, stop):
        try:
            async with (
                present(name, config.port, service.database, service.bus),
                asyncio.timeout(None) as deadline,
                duties(service),
            ):
                service.health.state = "serving"
                _log.info("started", port=config.port)
                await stop.wait()
                service.health.state = "draining"
                deadline.reschedule(asyncio.get_running_loop().time() + config.drain_seconds + 4)
        except UNAVAILABLE as error:  # leases run out by themselves, and another replica takes the work over
            _log.warning("drain_cut_short", cause=str(error) or type(error).__name__)
    await runner.cleanup()
    await service.bus.stop()
    watch.close()
    for opened in (service.database, *hot):
        opened.close()
    _log.info("stopped")


async def _work_fault(database: Pool) -> str | None:
    return work_fault(database)


def _raise_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))


async def _await_schema(database: Pool, stop: asyncio.Event) -> bool:
    reported = None
    while not stop.is_set():
        try:
            fault = await schema_fault(database) or await settings_fault(database)
            if fault is None:
                await set_clocks(database)
        except Exception as error:
            fault = explain(error)
        if fault is None:
            return True
        if fault != reported:
            _log.warning("waiting_for_postgres", cause=(reported := fault))
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), 0.5)
    return False
