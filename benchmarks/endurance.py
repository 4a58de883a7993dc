"""Minutes of steady load, through which lag, memory and disk use should stay level."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path
from statistics import mean

import harness

from rig import messages, running
from scale import rss_mb, services
from speed import definitions

SLICES = 10  # of a second


def stream_mb(rig):
    """What nats-server has on disk."""
    command, total = rig.up.cmdline(), 0
    for file in Path(command[command.index("--data") + 1], "nats").rglob("*"):
        with suppress(FileNotFoundError):  # it has just been trimmed
            total += file.stat().st_size
    return total / 2**20


async def steady_load(dsn, rate, seconds=600):
    """Runs, events and ids are kept for a minute, so that retention works as hard as it would on any later day."""
    kept = {"settings": {"retention": {"runs": "1m", "events": "1m"}}}
    async with running(dsn) as rig:
        await rig.client.apply(definitions(dedupe={"for": "1m"}) | kept)
        sent, samples, began = 0, [], time.time()
        for tick in range(1, seconds * SLICES + 1):
            await asyncio.sleep(max(0, began + tick / SLICES - time.time()))
            # Behind what was due, and not what was sent, so that a publisher that is held up shows as lag too.
            lag = max(0, (time.time() - began - 1 / SLICES) * rate - await rig.finished()) / rate
            samples.append({"lag_ms": 1000 * lag})
            if tick % (5 * SLICES) == 0:
                size = await rig.database.fetchval("select pg_database_size(current_database())")
                samples[-1] |= {"rss_mb": rss_mb(rig, *services(rig)), "database_mb": size / 2**20}
                samples[-1]["stream_mb"] = stream_mb(rig)
            due = round(rate * tick / SLICES)
            await rig.publish(messages(map(harness.order_event, range(sent, due))))
            sent = due
        await rig.wait_finished(sent)
    fifth = len(samples) // 5
    return {
        "n": sent,
        "rate": rate,
        "worst_lag_ms": round(max(sample["lag_ms"] for sample in samples)),
        **{
            name: [
                round(mean(sample[name] for sample in samples[start : start + fifth] if name in sample))
                for start in range(0, 5 * fifth, fifth)
            ]
            for name in ("lag_ms", "rss_mb", "database_mb", "stream_mb")
        },
    }
