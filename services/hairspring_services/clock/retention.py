"""Removes what is past its time from PostgreSQL, a bounded amount at once."""

from datetime import timedelta

from hairspring_core.runtime.service import Service
from hairspring_core.store.access import retention as access
from hairspring_core.store.admission import retention as admission
from hairspring_core.store.definitions import oauth2_tokens, pruning
from hairspring_core.store.evaluation import retention as evaluation
from hairspring_core.store.monitoring import retention as monitoring
from hairspring_core.store.queues import retention as queues
from hairspring_core.store.runs import retention as runs
from hairspring_core.store.tasks import retention as tasks
from hairspring_core.store.waits import retention as waits

_BATCH = 5000
_VERSIONS_BATCH = 200  # each costs a look at its trigger's runs

_DELETIONS = (
    access.delete_audit_entries,
    access.delete_tokens,
    access.delete_sessions,
    evaluation.delete_seen_ids,
    admission.delete_rate_log,
    evaluation.delete_drops,
    queues.delete_items,
    runs.delete_control_requests,
    monitoring.delete_incidents,
    queues.delete_queues,
    tasks.delete_workers,
    oauth2_tokens.delete_unused,
    runs.delete_deadlines,
    evaluation.delete_late_commits,
)


async def expire_rows(service: Service) -> float:
    database = service.database
    period, cutoff = await runs.run_retention(database)
    counts = [await delete(database, _BATCH) for delete in _DELETIONS]
    await runs.open_partitions(database)
    await pruning.drop_unused_function_sets(database)
    await runs.drop_partitions(database, cutoff)
    if period < timedelta(days=2):  # whole days would be too coarse
        counts.append(await runs.delete_runs(database, cutoff, _BATCH))
    counts.append(await runs.delete_bodies(database, cutoff, _BATCH))
    counts.append(await waits.delete_arrivals(database, _BATCH))
    has_more = await pruning.prune(database, _VERSIONS_BATCH)
    return 0.0 if has_more or _BATCH in counts else min(30.0, max(1.0, period.total_seconds() / 4))


async def renew_tables(service: Service) -> float:
    await admission.renew_tables(service.database, most_pages=8)
    return 1.0
