"""Starts the servers and the services, keeps them running, and stops them in order."""

import asyncio
import fcntl
import os
import secrets
import signal
import sys
from argparse import Namespace
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path

import aiohttp

from hairspring.client import Client, local
from hairspring_core.config import ConfigError, from_environment
from hairspring_core.definitions.sources import Sources
from hairspring_core.messages.overview import SERVICES
from hairspring_core.values.errors import UserError
from hairspring_services.cli import programs
from hairspring_services.cli.output import report_failure
from hairspring_services.cli.serving import bring_up_to_date
from hairspring_services.cli.up.definitions import apply_keeping_edits
from hairspring_services.cli.up.greeting import greeting
from hairspring_services.cli.up.nats import Nats
from hairspring_services.cli.up.postgres import Postgres
from hairspring_services.cli.up.processes import Child, Ledger, claim_port
from hairspring_services.cli.up.watching import Watched

_PROGRAM = (sys.executable, "-P", "-m", "hairspring_services.cli")


async def up(arguments: Namespace) -> None:
    watched = Watched(arguments.path)
    sources = watched.read() if arguments.path else None
    async with AsyncExitStack() as stack:
        work = asyncio.create_task(_Installation(arguments, stack, watched).run(sources))
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, work.cancel)
        with suppress(asyncio.CancelledError):
            await work


class _Installation:
    def __init__(self, arguments: Namespace, stack: AsyncExitStack, watched: Watched) -> None:
        self._arguments, self._stack, self._watched = arguments, stack, watched
        self._workers: list[Child] = []
        self._leaving: set[asyncio.Task[None]] = set()
        self._folder: Path = arguments.data.resolve()
        self._ledger = Ledger(self._folder / "processes")
        self._children: list[Child] = []
        self._url = f"http://127.0.0.1:{arguments.port}"
        self._environment = {"HAIRSPRING_LOG_LEVEL": "warning", "HAIRSPRING_PUBLIC_URL": self._url, **os.environ}

    async def run(self, sources: Sources | None) -> None:
        self._lock_folder()
        self._ledger.end_leftovers()
        if self._arguments.port == self._arguments.nats_port:
            raise ConfigError("--port and --nats-port are the same; give each its own.")
        claim_port(self._arguments.port, "--port")
        token = self._environment["HAIRSPRING_TOKEN"] = self._token()
        nats_url = await self._start_servers()
        await bring_up_to_date(from_environment(self._environment))
        await self._start_services()
        if not os.environ.get("HAIRSPRING_TOKEN"):
            self._stack.enter_context(local.announced(self._arguments.port, token))
        client = await self._stack.enter_async_context(Client(self._url, token))
        self._stack.push_async_callback(
            lambda: asyncio.gather(*self._leaving, *(worker.stop(30) for worker in self._workers))
        )
        if sources:
            await self._apply(client, sources)
            self._start_workers()
        link = await client.console_link()
        print(greeting(self._url, link, nats_url, self._folder, sources.document if sources else {}), flush=True)
        while True:
            await asyncio.sleep(0.25)
            if self._watched.has_changed():
                await self._reload(client)
            for child in self._children:
                if not child.is_running:
                    print(f"{child.name} ended, and is being started again.", file=sys.stderr)
                    self._start(child)

    async def _apply(self, client: Client, sources: Sources) -> None:
        await apply_keeping_edits(client, sources, self._arguments.path, self._folder / "applied.json")
        sys.stdout.flush()

    async def _reload(self, client: Client) -> None:
        try:
            await self._apply(client, await asyncio.to_thread(self._watched.read))
        except UserError as error:
            report_failure(error, False)
            print("What ran before keeps running.", file=sys.stderr)
            return
        if self._watched.has_new_code:
            self._start_workers()

    def _start_workers(self) -> None:
        """Any that are running finish their steps in flight meanwhile."""
        for old in self._workers:
            self._children.remove(old)
            self._leaving.add(leaving := asyncio.create_task(old.stop(30)))
            leaving.add_done_callback(self._leaving.discard)
        environment = {**os.environ, **programs.ENVIRONMENT, "HAIRSPRING_URL": self._url, "PYTHONUNBUFFERED": "1"}
        environment["HAIRSPRING_TOKEN"] = self._environment["HAIRSPRING_TOKEN"]
        self._workers = [
            Child(name, [*_PROGRAM, "worker", name], options={"env": environment}, prints=True)
            for name in self._watched.programs
        ]
        self._watched.has_new_code = False
        for worker in self._workers:
            self._start(worker)

    def _lock_folder(self) -> None:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if (lock := self._folder / "lock").exists() and (owner := lock.stat().st_uid) != os.geteuid():
                raise ConfigError(
                    f"{self._folder} holds the data of user {owner}; run this as that user, or choose another with --data."
                )
            fcntl.flock(self._stack.enter_context((self._folder / "lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConfigError(
                f"Another `hairspring up` is using {self._folder}; stop it, or choose another with --data."
            ) from None
        except OSError as error:
            raise ConfigError(
                f"Cannot use {self._folder} ({error.strerror}); choose another folder with --data."
            ) from None

    def _token(self) -> str:
        if given := os.environ.get("HAIRSPRING_TOKEN", "").strip():
            return given
        file = self._folder / "token"
        file.touch(mode=0o600)
        if not file.read_text():
            file.write_text(secrets.token_urlsafe(32))
        return file.read_text().strip()

    def _start(self, child: Child) -> None:
        child.start()
        if child not in self._children:
            self._children.append(child)
        self._ledger.write(self._children)

    async def _start_servers(self) -> str | None:
        """Those that the environment does not name. Returns where local clients can publish, if NATS is one."""
        servers: dict[str, Nats | Postgres] = {}
        if not self._environment.get("HAIRSPRING_NATS_URL"):
            prefix = self._environment.get("HAIRSPRING_EVENTS_PREFIX") or "events"
            signals = self._environment.get("HAIRSPRING_SIGNALS_PREFIX") or "signals"
            servers["HAIRSPRING_NATS_URL"] = Nats(
                self._folder, claim_port(self._arguments.nats_port, "--nats-port"), prefix, signals
            )
        if not self._environment.get("HAIRSPRING_DATABASE_URL"):
            postgres = servers["HAIRSPRING_DATABASE_URL"] = Postgres(self._folder)
            self._stack.callback(postgres.clean_up)
            postgres.prepare()
        for variable, server in servers.items():
            self._environment[variable] = server.url
            self._stack.push_async_callback(server.child.stop, 60)
            self._start(server.child)
        for server in servers.values():
            await server.child.wait_until(server.is_ready)
        # For those who want to add a replica, open psql, or subscribe to what a workflow publishes.
        file = self._folder / "servers.env"
        file.touch(mode=0o600)
        file.write_text("".join(f"export {variable}='{server.url}'\n" for variable, server in servers.items()))
        return f"nats://127.0.0.1:{self._arguments.nats_port}" if "HAIRSPRING_NATS_URL" in servers else None

    async def _start_services(self) -> None:
        ports: dict[str, int] = {"gateway": self._arguments.port}
        for name in SERVICES:
            while name not in ports:
                if (port := claim_port(0, "")) not in ports.values():
                    ports[name] = port
        peers = " ".join(f"{name}=http://127.0.0.1:{port}" for name, port in ports.items() if name != "gateway")
        services = []
        for name, port in ports.items():
            own = {"HAIRSPRING_READY_WITH": peers} if name == "gateway" else {"HAIRSPRING_HOST": "127.0.0.1"}
            environment = {**self._environment, "HAIRSPRING_PORT": str(port), **own}
            services.append(
                Child(
                    name,
                    [*_PROGRAM, "serve", name],
                    options={"env": environment},
                )
            )
        patience = from_environment(self._environment).drain_seconds + 8
        self._stack.push_async_callback(lambda: asyncio.gather(*(service.stop(patience) for service in services)))
        for service in services:
            self._start(service)
        for service, port in zip(services, ports.values(), strict=True):
            await service.wait_until(partial(_is_ready, port))


async def _is_ready(port: int) -> bool:
    with suppress(aiohttp.ClientError):
        async with aiohttp.request("GET", f"http://127.0.0.1:{port}/readyz") as response:
            return response.ok
    return False
