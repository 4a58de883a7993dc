"""Counting finished runs, and keeping the overview's history."""

from hairspring_core.bus import lag
from hairspring_core.messages.overview import PERIODS
from hairspring_core.runtime.service import Service
from hairspring_core.store.monitoring.samples import take_sample
from hairspring_core.store.queues.timers import fold_item_counts
from hairspring_core.store.runs.counts import fold_run_counts

_SECONDS = 5.0
_STEPS = [step for _, step in PERIODS.values()]
_KEPT = 1 + max(length // step for length, step in PERIODS.values())


async def sample(service: Service) -> float:
    database = service.database
    await fold_run_counts(database)
    await fold_item_counts(database)
    behind = await lag.measure(database, service.bus)
    await take_sample(
        database, steps=_STEPS, kept=_KEPT, min_gap=0.8 * _SECONDS, unread=behind.unread, lag=behind.seconds
    )
    return _SECONDS
