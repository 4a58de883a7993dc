"""Runs that are paused for a trigger's records, and the records of runs and triggers that are gone."""

from hairspring_core.runs.journal import answer
from hairspring_core.runs.tally import RECORDS_CAME
from hairspring_core.runtime.service import Service

_BATCH = 5000


async def end_waits(service: Service) -> float:
    query = "select fn.end_record_waits($1) where exists (select from hairspring.record_waits)"
    if not await service.database.fetchval(query, answer(RECORDS_CAME)):
        return 1.0
    await service.bus.hint("runs")
    await service.bus.hint("entries")
    return 0.0


async def sweep(service: Service) -> float:
    owners = await service.database.fetchval("select fn.sweep_record_owners($1)", _BATCH)
    sets = await service.database.fetchval("select fn.sweep_record_sets($1)", _BATCH)
    return 0.0 if owners or sets else 3.0
