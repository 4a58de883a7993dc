"""The workloads that are compared with peers. Each returns its figures, and checks its counts."""

import asyncio
import time
from contextlib import asynccontextmanager
from datetime import datetime

import harness

from rig import messages, percentiles, running

ORDER = {
    "inputs": {"id": {"type": "string"}},
    "steps": [{"id": "keep", "set": {"order": "{{ inputs.id }}", "ok": True}}],
}


def on_orders(**options):
    return {"workflow": "order", "event": {"topic": "orders.created"}, **options}


def definitions(workflow=ORDER, **options):
    return {"workflows": {"order": workflow}, "triggers": {"orders": on_orders(**options)}}


def orders(count):
    return messages(map(harness.order_event, range(count)))


async def one_set_step(dsn, count=100_000, **options):
    async with running(dsn) as rig:
        await rig.client.apply(definitions(**options))
        return await rig.throughput(orders(count))


@asynccontextmanager
async def sink(count):
    """The peers' HTTP target, in a process of its own. Gives its port and that process, and checks what it saw."""
    shared = harness.Run("", "sink", count, {})
    process = harness.MP.Process(target=harness.child, args=(harness.sink, shared, 0), daemon=True)
    process.start()
    try:
        await asyncio.to_thread(shared.up.acquire)
        yield shared.sink_port.value, process
        assert shared.sink_hits.value == count, f"the target saw {shared.sink_hits.value} requests"
    finally:
        process.kill()


async def one_http_step(dsn, count=25_000):
    async with sink(count) as (port, _), running(dsn) as rig:
        step = {"id": "post", "http": {"url": f"http://127.0.0.1:{port}/", "json": "{{ event.data }}"}}
        await rig.client.apply(definitions({"steps": [step]}))
        return await rig.throughput(orders(count))


async def latency(dsn, count=525):
    async with running(dsn) as rig:
        await rig.client.apply(definitions())
        outgoing, sent_at, stream = orders(count), {}, rig.nats.jetstream()
        begin = time.time() + 0.5
        for number, (subject, body, headers) in enumerate(outgoing):
            await asyncio.sleep(max(0, begin + number / harness.W3_RATE - time.time()))
            if number >= harness.W3_WARMUP:
                sent_at[headers["ce-id"]] = time.time()
            await stream.publish(subject, body, headers=headers)
        await rig.wait_finished(count)
        delays = [
            datetime.fromisoformat(run["steps"][0]["attempts"][0]["started_at"]).timestamp() - sent_at[run["event_id"]]
            async for run in rig.client.runs()
            if run["event_id"] in sent_at
        ]
        return {"n": len(delays), **percentiles(delays)}
