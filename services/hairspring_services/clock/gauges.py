"""The installation's lag and backlog, read when Prometheus asks.

The clock reports them, so that they go on rising while the service that is behind is dead.
"""

from math import nan

from prometheus_client import Gauge

from hairspring_core.bus.stream import Stream
from hairspring_core.runtime.service import Service
from hairspring_services.clock.schedules import UNPAUSED

_MOST_COUNTED = 100_000  # so that a scrape never reads a whole backlog

_LAG = Gauge("hairspring_lag_seconds", "How far behind the present each kind of work is.", ["of"])
_RUNS = Gauge("hairspring_runs_live", "Unfinished runs, by stage. Each count stops at 100,000.", ["stage"])
_TASKS = Gauge("hairspring_tasks_waiting", "Tasks that no worker has taken. The count stops at 100,000.")
_USED = Gauge("hairspring_store_used_bytes", "What the inbox and the stream hold.", ["store"])
_CAPACITY = Gauge("hairspring_store_capacity_bytes", "What the inbox and the stream may hold.", ["store"])
_UNREAD = Gauge("hairspring_stream_unread", "Messages in Hairspring's stream that have not been evaluated.")
_BEHIND = Gauge("hairspring_stream_replicas_behind", "Copies of the stream that are offline or not current.")

_LAGS = f"""
    select date_part('epoch', now()) - date_part('epoch', nullif(watermark, '-infinity')) as evaluation,
           date_part('epoch', now() - (select due_at from hairspring.live_runs where not guarded and due_at is not null
                                       order by due_at limit 1)) as timers,
           date_part('epoch', now()) - (
               select next_at from hairspring.schedules s where next_at is not null and {UNPAUSED}
               order by next_at limit 1) as schedules
    from hairspring.evaluator"""
_COUNTS = """
    select s::text, (select count(*) from (select from hairspring.live_runs where stage = s and trigger_id is not null
                                           order by trigger_id, id limit $1) r)
    from unnest(enum_range(null::hairspring.stage)) s where s < 'succeeded'"""
_TOTALS = """
    select bytes, (select count(*) from (select from hairspring.tasks where worker is null order by name limit $1) t)
    from fn.inbox_usage"""


async def read_database(service: Service) -> None:
    for gauge in (_LAG, _RUNS):  # if this fails, a gap is truer than the last value
        gauge.clear()
    for gauge in (_TASKS, _USED.labels("inbox")):
        gauge.set(nan)
    [lags] = await service.database.fetch(_LAGS)
    for name, seconds in lags.items():
        _LAG.labels(name).set(max(0, seconds or 0))
    [(used, tasks)] = await service.database.fetch(_TOTALS, _MOST_COUNTED)
    _USED.labels("inbox").set(used)
    _CAPACITY.labels("inbox").set(service.config.inbox_bytes)
    _TASKS.set(tasks)
    for stage, count in await service.database.fetch(_COUNTS, _MOST_COUNTED):
        _RUNS.labels(stage).set(count)


async def read_stream(service: Service) -> None:
    for gauge in (_UNREAD, _BEHIND, _USED.labels("stream")):
        gauge.set(nan)
    state = await Stream(service.bus.link, service.bus.subjects).state()
    _USED.labels("stream").set(state.size)
    _CAPACITY.labels("stream").set(state.capacity)
    _BEHIND.set(state.replicas_behind)
    _UNREAD.set(
        max(0, state.last.sequence - await service.database.fetchval("select sequence from hairspring.evaluator"))
    )
