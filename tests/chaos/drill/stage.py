"""One installation under load: two replicas of every service, two workers, and the means to strike them."""

import math
import os
import signal
import sys
import time
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from random import Random

import asyncpg
import nats

from chaos.drill import checker, record
from chaos.drill.balancer import balancing
from chaos.drill.evidence import Evidence, Fault, Run
from chaos.drill.faults import FAULTS
from chaos.drill.load import Load
from chaos.drill.witness import Witness
from chaos.drill.workload import SCHEDULES, WEBHOOK_SECRET, definitions
from hairspring_core.messages.tasks import LEASE_SECONDS
from hairspring_core.store.database import UNAVAILABLE
from hairspring_core.store.function_sets import qualify
from hairspring_services.cli.up.processes import Child
from support.cluster import CLEAN_ENVIRONMENT, Cluster, is_ready, kill
from support.proxy import database_through, nats_through, proxying, socket_of
from support.user import connected
from support.waiting import until

_PATIENCE = 90


def _expect_running(child):
    assert child.is_running, f"{child.name} ended by itself: {child.log.read_text().strip()[-300:]}"


class Stage:
    def __init__(self, seed, is_brief, say):
        self.seen, self.is_brief, self._seed, self._say = Evidence(), is_brief, seed, say
        self.random = Random(seed)

    async def set_up(self, stack, postgres, folder, trio, first_port):
        self.witness = await stack.enter_async_context(Witness(self.seen).serving())
        secrets = {"SECRET_HOOK": WEBHOOK_SECRET, "SECRET_PAGER": f"{self.witness.url}/alert"}
        self.cluster = cluster = Cluster(postgres, folder, trio, first_port, **secrets)
        stack.callback(self._close_cluster)
        # The drill's own queries take a way that is never made silent.
        self.stack, self.postgres = stack, postgres
        self.to_postgres, self.own_way = [await stack.enter_async_context(proxying(socket_of(postgres))) for _ in "12"]
        cluster.environment["HAIRSPRING_DATABASE_URL"] = database_through(self.to_postgres, cluster)
        cluster.database_url = database_through(self.own_way, cluster)
        self.to_nats = None if trio else await stack.enter_async_context(proxying(cluster.nats_port))
        if self.to_nats:
            cluster.environment["HAIRSPRING_NATS_URL"] = nats_through(self.to_nats, cluster)
        await cluster.start(replicas=2)
        self.services = [child for pair in cluster.replicas.values() for child in pair]
        self._database = await asyncpg.create_pool(cluster.database_url, min_size=0, max_size=2)
        stack.callback(self._database.terminate)
        self.user = await stack.enter_async_context(connected(cluster))
        url = await stack.enter_async_context(balancing([child.url for child in cluster.replicas["gateway"]]))
        self.workers = [self._worker(name, url) for name in ("worker-1", "worker-2")]
        for child in self.workers:
            child.start()
            stack.callback(kill, child)

        self.seen.schedules_began = math.ceil(time.time()) + 1
        await self.user.apply(definitions(self.witness.url, self.seen.schedules_began))
        self.load = Load(self.seen, self._seed, self.user, url)
        stack.callback(self.load.abandon)
        await self.load.echo(await self._eavesdropper(stack))
        self.load.start((await self.user.trigger("gated"))["constraints"][0]["guid"], self._has_run)

    def _worker(self, name, url):
        lease = str(6 if self.is_brief else LEASE_SECONDS)
        command = [sys.executable, str(Path(__file__).with_name("worker.py")), name, self.witness.url, lease]
        environment = {**CLEAN_ENVIRONMENT, "HAIRSPRING_URL": url, "HAIRSPRING_TOKEN": self.cluster.token}
        return Child(name, command, self.cluster.folder / f"{name}.log", options={"env": environment})

    async def _eavesdropper(self, stack):
        async def ignore(_):
            pass

        options = {"reconnect_time_wait": 0.2, "max_reconnect_attempts": -1, "error_cb": ignore, "no_echo": True}
        connection = await nats.connect(self.cluster.nats.url.split(","), **options)
        stack.push_async_callback(connection.close)
        return connection

    def _close_cluster(self):
        with self.noting_mishaps():
            self.cluster.close()

    @contextmanager
    def noting_mishaps(self):
        try:
            yield
        except AssertionError as error:
            self.seen.mishaps.append(str(error))

    async def ask(self, query, *arguments):
        """No rows, while PostgreSQL is away."""
        with suppress(*UNAVAILABLE):
            return await self._database.fetch(qualify(query), *arguments)
        return []

    async def _has_run(self, event_id, finished=False):
        since = self.seen.events[event_id].sent_at
        query = f"{record.RECENT} where r.event_id = $2 and (r.finished_at is not null or not $3)"
        await until(lambda: self.ask(query, since, event_id, finished), f"the run of {event_id}", _PATIENCE)

    def some(self, *variants):
        return variants[:1] if self.is_brief else variants

    async def one_of_each(self):
        """Of the evaluators, the active one."""
        chosen = {name: self.random.choice(pair) for name, pair in self.cluster.replicas.items()}
        return list((chosen | {"trigger-evaluator": await self.cluster.active_evaluator()}).values())

    async def end(self, child, number):
        _expect_running(child)
        child.process.send_signal(number)
        await until(lambda: not child.is_running, f"{child.name} to end on {number.name}", _PATIENCE)
        return child.process.returncode

    async def until_ready(self):
        for child in self.services:
            _expect_running(child)
            await until(lambda url=child.url: is_ready(url), f"{child.name} to be ready", _PATIENCE)

    async def until_unready(self, children, cause):
        async def says(child):
            async with self.user.http.get(f"{child.url}/readyz") as response:
                return response.status == 503 and cause in await response.text()

        for child in children:
            await until(lambda child=child: says(child), f"{child.name} to say that {cause}", checker.RESUME_SECONDS)

    async def restart(self, child, **environment):
        await self.end(child, signal.SIGTERM)
        child.options["env"] = {name: value for name, value in (child.options["env"] | environment).items() if value}
        child.start()

    @asynccontextmanager
    async def fault(self, name, is_gentle=False, cuts_off=False, raises=()):
        """`raises` is the incidents that it gives cause for."""
        began = time.time()
        self.seen.due_incidents += raises
        yield
        self.seen.faults.append(fault := Fault(name, began, time.time(), is_gentle, cuts_off))
        seconds, last = await self.until_resumed(fault)
        fault.load_average = os.getloadavg()[0]
        self._say(f"{name:<40} lasted {fault.ended - began:4.1f} s, resumed in {seconds:4.1f} s; last was {last}")
        await self.until_ready()

    async def until_resumed(self, fault):
        async def resumed():
            for child in self.services + self.workers:
                _expect_running(child)
            runs = [Run(*row) for row in await self.ask(record.RECENT, fault.ended)]
            found = checker.resumption(fault, runs, self.seen)
            return found[0] < math.inf and found

        return await until(resumed, f"work to resume after {fault.name}", _PATIENCE)

    async def come_to_rest(self):
        await self.load.finish()
        ended = self.seen.load_ended
        fired = "select from hairspring.schedules having min(through) > $1"
        await until(lambda: self.ask(fired, ended), "the schedules to catch up", _PATIENCE)
        await self.user.disable(*SCHEDULES)
        await until(lambda: self.ask(record.IS_AT_REST, ended), "all work to finish", _PATIENCE)
        failed = (await self.user.trigger("doomed"))["runs"]["failed"]
        await until(lambda: checker.failures_told(self.seen) >= failed, "every failure to be told", _PATIENCE)


async def drill(
    postgres, folder, faults, seed, *, trio=False, first_port=None, is_brief=False, sabotage=(), say=print, filler=None
):
    """Returns the evidence. The statements of `sabotage` are run on the installation's database before the first fault."""
    stage = Stage(seed, is_brief, say)
    stage.filler = filler
    async with AsyncExitStack() as stack:
        await stage.set_up(stack, postgres, folder, trio, first_port)
        with stage.noting_mishaps():
            for statement in sabotage:
                await stage.cluster.sql(statement)
            await stage.until_resumed(Fault("the start", 0, time.time(), True))
            for name in faults:
                stage.random = Random(f"{seed} {name}")  # so that a fault makes the same choices when it is run alone
                await FAULTS[name](stage)
            await stage.come_to_rest()
        stage.seen.load_ended = stage.seen.load_ended or time.time()
        stage.load.abandon()
        await record.collect(stage.user, stage.seen)
    return stage.seen
