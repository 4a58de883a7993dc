"""The faults. Each takes the stage, and wraps every blow in `stage.fault`, which then waits for work to resume."""

import asyncio
import signal
import time
from contextlib import asynccontextmanager

from chaos.drill.evidence import Wipe
from chaos.drill.surroundings import bursts, clocks, failover, full_disk, long_transaction, silence, upgrade
from chaos.drill.workload import SILENCE, STEP_TIMEOUT
from support.waiting import until

KILLS = 100
_PAST_ANY_LEASE = 11


async def kills(stage):
    """In rounds that take one replica of each service, or else any six, which may be both of one."""
    replicas, random = stage.cluster.replicas, stage.random
    left, is_even = len(replicas) if stage.is_brief else KILLS, True
    while left:
        if is_even:
            victims = await stage.one_of_each()
        else:
            victims = random.sample(stage.services, len(replicas))
        victims = random.sample(victims, min(left, len(victims)))
        async with stage.fault("kill -9"):
            for child in victims:
                await asyncio.sleep(random.uniform(0, 0.2))
                await stage.end(child, signal.SIGKILL)
                stage.seen.kills += 1
            for child in victims:
                child.start()
        left, is_even = left - len(victims), not is_even


async def freeze(stage):
    for _ in stage.some("first", "second"):
        victims = await stage.one_of_each()
        async with stage.fault("SIGSTOP", cuts_off=True):
            for child in victims:
                await asyncio.sleep(stage.random.uniform(0, 0.1))
                child.process.send_signal(signal.SIGSTOP)
            if stage.is_brief:
                await until(lambda: stage.ask("select from hairspring.runners having count(*) < 2"), "a takeover", 90)
            else:
                await asyncio.sleep(_PAST_ANY_LEASE)
            for child in victims:
                child.process.send_signal(signal.SIGCONT)


async def postgres(stage):
    server = stage.cluster.postgres
    for outage in stage.some(0, 7):  # the second outlasts the services' leases
        async with stage.fault("PostgreSQL restarted in immediate mode"):
            await stage.end(server.child, signal.SIGQUIT)
            await asyncio.sleep(outage)
            server.child.start()
            await server.child.wait_until(server.is_ready)


async def _end_nats(stage, number):
    nats = stage.cluster.nats
    await asyncio.gather(*(stage.end(node.child, number) for node in (nats.nodes if stage.cluster.trio else [nats])))


async def nats_restart(stage):
    for number in stage.some(signal.SIGTERM, signal.SIGKILL):
        async with stage.fault(f"NATS restarted by {number.name}", is_gentle=True):
            await _end_nats(stage, number)
            await asyncio.sleep(stage.random.uniform(0.5, 1.5))
            await stage.cluster.start_nats()


async def node_loss(stage):
    """The node stays away until work has resumed without it, so the fault ends as it begins."""
    trio = stage.cluster.nats
    for leads in stage.some(True, False, True):
        leader = await trio.leader()
        node = leader if leads else stage.random.choice([node for node in trio.nodes if node is not leader])
        async with stage.fault("a NATS node lost", is_gentle=True):
            await stage.end(node.child, signal.SIGKILL)
        await trio.revive(node)


@asynccontextmanager
async def _without_evaluators(stage):
    evaluators = stage.cluster.replicas["trigger-evaluator"]
    await asyncio.gather(*(stage.end(child, signal.SIGTERM) for child in evaluators))
    yield
    for child in evaluators:
        child.start()


async def wipe(stage):
    """The evaluators are stopped first, so that there is something unread to lose."""
    async with stage.fault("NATS's storage wiped", is_gentle=True), _without_evaluators(stage):
        await asyncio.sleep(0.5)
        await _end_nats(stage, signal.SIGKILL)
        [[evaluated]] = await stage.ask("select sequence from hairspring.evaluator")
        await asyncio.sleep(0.5)  # for receipts that are on their way
        stage.seen.wipe = Wipe(time.time(), evaluated)
        await stage.cluster.start_nats(wiped=True)


async def evaluator_down(stage):
    async with stage.fault("both evaluators down", is_gentle=True), _without_evaluators(stage):
        await asyncio.sleep(SILENCE * (1.25 if stage.is_brief else 5))


async def worker(stage):
    witness, victim = stage.witness, stage.random.choice(stage.workers)
    async with stage.fault("a worker killed in mid-task", cuts_off=True):
        witness.stalled_worker = victim.name
        await until(lambda: witness.has_stalled, "the worker to take a task", 90)
        await stage.end(victim, signal.SIGKILL)
        witness.stalled_worker = None
        victim.start()


async def target(stage):
    witness = stage.witness
    for mood, seconds in (("hangs", STEP_TIMEOUT + 1), ("resets", 2), ("answers 500", 2)):
        async with stage.fault(f"the target {mood}"):
            witness.mood, witness.spoilt = mood, 0
            await until(lambda: witness.spoilt >= 3, "calls to meet the fault", 90)
            await asyncio.sleep(0 if stage.is_brief else seconds)
            witness.mood = None


async def sigterm(stage):
    victims = [*await stage.one_of_each(), stage.workers[0]] if stage.is_brief else stage.services + stage.workers
    async with stage.fault("SIGTERM to everything in turn", is_gentle=True):
        for child in stage.random.sample(victims, len(victims)):
            if status := await stage.end(child, signal.SIGTERM):
                stage.seen.mishaps.append(f"{child.name} left with status {status} on SIGTERM")
            child.start()
            await stage.until_ready()


async def poison(stage):
    async with stage.fault("poison events", is_gentle=True):
        await stage.load.poison()


FAULTS = {
    fault.__name__.replace("_", "-"): fault
    for fault in (
        kills,
        freeze,
        postgres,
        nats_restart,
        node_loss,
        wipe,
        evaluator_down,
        worker,
        target,
        sigterm,
        poison,
        silence,
        failover,
        full_disk,
        long_transaction,
        bursts,
        clocks,
        upgrade,
    )
}
# Each gets an installation to itself.
APART = ("node-loss", "failover", "full-disk")
