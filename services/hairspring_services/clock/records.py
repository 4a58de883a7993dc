"""Runs that are paused for a trigger's records, and the records of runs and triggers that are gone."""

from hairspring_core.runs.journal import answer
from hairspring_core.runs.stored_records import RECORDS_CAME
from hairspring_core.runtime.service import Service
from hairspring_core.store.records.removal import sweep_records
from hairspring_core.store.records.timers import end_record_waits

_BATCH = 5000


async def end_waits(service: Service) -> float:
    if not await end_record_waits(service.database, answer(RECORDS_CAME)):
        return 1.0
    await service.bus.hint("runs")
    await service.bus.hint("entries")
    return 0.0


async def sweep(service: Service) -> float:
    return 0.0 if await sweep_records(service.database, _BATCH) else 3.0
