"""Real servers and real service processes."""

import asyncio
import os
import secrets
import shutil
import signal
import sys
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import asyncpg

from hairspring_core.config import from_environment
from hairspring_core.messages.overview import SERVICES
from hairspring_core.store.function_sets import qualify
from hairspring_services.cli.serving import bring_up_to_date
from hairspring_services.cli.up.nats import Nats
from hairspring_services.cli.up.processes import claim_port
from support.forked import Forked
from support.nats_trio import NatsTrio
from support.waiting import until

PROGRAM = str(Path(sys.executable).with_name("hairspring"))
CLEAN_ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("HAIRSPRING_")}
_used_ports = set()


def free_port(start=None):
    """From below the range that the system hands to outgoing connections, and apart for each pytest process."""
    start = start or 20000 + os.getpid() % 60 * 200
    for port in range(start, 32000):
        if port not in _used_ports:
            _used_ports.add(port)
            try:
                return claim_port(port, "")
            except Exception:
                continue
    raise AssertionError("no free port")


async def is_ready(url):
    try:
        async with aiohttp.request("GET", f"{url}/readyz", timeout=aiohttp.ClientTimeout(3)) as response:
            return response.ok
    except aiohttp.ClientError, TimeoutError:
        return False


class Cluster:
    child_type = Forked  # Child starts the program afresh

    def __init__(self, postgres, folder, trio=False, first_port=None, **settings):
        """With `trio`, `nats` is a NatsTrio, and the stream has a copy on each of its nodes."""
        self.postgres, self.folder, self.trio, self._first_port = postgres, folder, trio, first_port
        if trio:
            self.nats = NatsTrio(folder, [free_port(first_port) for _ in range(6)])
            self.nats_ports, settings = self.nats.ports, {"STREAM_REPLICAS": 3, **settings}
        else:
            self.nats_ports = [free_port(first_port)]
            self.nats = Nats(folder, self.nats_ports[0], "events")
        self.nats_port = self.nats_ports[0]
        self.token = secrets.token_hex(16)
        self._database = f"test_{secrets.token_hex(6)}"
        self.database_url = urlsplit(postgres.url)._replace(path=f"/{self._database}").geturl()
        self.environment = {
            **CLEAN_ENVIRONMENT,
            "HAIRSPRING_DATABASE_URL": self.database_url,
            "HAIRSPRING_NATS_URL": self.nats.url,
            "HAIRSPRING_TOKEN": self.token,
            "HAIRSPRING_CONNECTION_FILES": str(folder.parent),
            **{f"HAIRSPRING_{name}": str(value) for name, value in settings.items()},
        }
        self.replicas = {name: [] for name in SERVICES}

    async def create_database(self):
        admin = await asyncpg.connect(self.postgres.url)
        await admin.execute(f"create database {self._database}")
        await admin.close()

    async def start(self, replicas=1, without=(), restore=None):
        """`restore` is called with the cluster while its database is still empty."""
        await self.create_database()
        if restore:
            await restore(self)
        await self.start_nats()
        await bring_up_to_date(from_environment(self.environment))
        await asyncio.gather(*(self.add(name) for name in SERVICES if name not in without for _ in range(replicas)))
        return self

    async def start_nats(self, wiped=False):
        if self.trio:
            await self.nats.start(wiped)
            return
        if wiped:
            shutil.rmtree(self.folder / "nats")
        self.nats.child.start()
        await self.nats.child.wait_until(self.nats.is_ready)

    async def add(self, name):
        port = free_port(self._first_port)
        options = {"env": {**self.environment, "HAIRSPRING_PORT": str(port)}}
        child = self.child_type(name, [PROGRAM, "serve", name], self.folder / f"{name}-{port}.log", options=options)
        child.url = f"http://127.0.0.1:{port}"
        self.replicas[name].append(child)
        await self.revive(child)
        return child

    async def revive(self, child):
        child.start()
        await child.wait_until(lambda: is_ready(child.url))

    async def revive_all(self):
        await asyncio.gather(*(self.revive(child) for children in self.replicas.values() for child in children))

    def only(self, name):
        [child] = self.replicas[name]
        return child

    @property
    def url(self):
        return self.replicas["gateway"][0].url

    async def metric(self, child, name):
        async with aiohttp.request("GET", f"{child.url}/metrics") as response:
            lines = (await response.text()).splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith((f"{name} ", f"{name}{{")))

    async def active_evaluator(self):
        async def find():
            for child in self.replicas["trigger-evaluator"]:
                if child.is_running and await self.metric(child, "hairspring_evaluator_active"):
                    return child
            return None

        return await until(find, "an active evaluator")

    async def sql(self, query, *arguments):
        connection = await asyncpg.connect(self.database_url)
        try:
            return await connection.fetch(qualify(query), *arguments)
        finally:
            await connection.close()

    def logs(self):
        return "".join(file.read_text() for name in SERVICES for file in sorted(self.folder.glob(f"{name}-*.log")))

    def close(self):
        servers = [node.child for node in (self.nats.nodes if self.trio else [self.nats])]
        for child in [*(child for children in self.replicas.values() for child in children), *servers]:
            kill(child)
        faults = [line for line in self.logs().splitlines() if "Traceback" in line or "step_crashed" in line]
        assert not faults, f"a service met an error that it did not expect: {faults[0][-3000:]}"


def kill(child, number=signal.SIGKILL):
    if child.is_running:
        child.process.send_signal(number)
        child.process.wait(60)
