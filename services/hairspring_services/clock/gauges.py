"""The installation's lag and backlog, read when Prometheus asks.

The clock reports them, so that they go on rising while the service that is behind is dead.
"""

from math import nan

from prometheus_client import Gauge

from hairspring_core.bus.stream import Stream
from hairspring_core.runtime.service import Service
from hairspring_core.store.monitoring import gauges

_MOST_COUNTED = 100_000  # so that a scrape never reads a whole backlog

_LAG = Gauge("hairspring_lag_seconds", "How far behind the present each kind of work is.", ["of"])
_RUNS = Gauge("hairspring_runs_live", "Unfinished runs, by stage. Each count stops at 100,000.", ["stage"])
_TASKS = Gauge("hairspring_tasks_waiting", "Tasks that no worker has taken. The count stops at 100,000.")
_USED = Gauge("hairspring_store_used_bytes", "What the inbox and the stream hold.", ["store"])
_CAPACITY = Gauge("hairspring_store_capacity_bytes", "What the inbox and the stream may hold.", ["store"])
_UNREAD = Gauge("hairspring_stream_unread", "Messages in Hairspring's stream that have not been evaluated.")
_BEHIND = Gauge("hairspring_stream_replicas_behind", "Copies of the stream that are offline or not current.")


async def read_database(service: Service) -> None:
    for gauge in (_LAG, _RUNS):  # if this fails, a gap is truer than the last value
        gauge.clear()
    for gauge in (_TASKS, _USED.labels("inbox")):
        gauge.set(nan)
    for name, seconds in (await gauges.lags(service.database))._asdict().items():
        _LAG.labels(name).set(max(0, seconds or 0))
    used, tasks = await gauges.backlog(service.database, _MOST_COUNTED)
    _USED.labels("inbox").set(used)
    _CAPACITY.labels("inbox").set(service.config.inbox_bytes)
    _TASKS.set(tasks)
    for stage, count in (await gauges.live_runs_by_stage(service.database, _MOST_COUNTED)).items():
        _RUNS.labels(stage).set(count)


async def read_stream(service: Service) -> None:
    for gauge in (_UNREAD, _BEHIND, _USED.labels("stream")):
        gauge.set(nan)
    state = await Stream(service.bus.link, service.bus.subjects).state()
    _USED.labels("stream").set(state.size)
    _CAPACITY.labels("stream").set(state.capacity)
    _BEHIND.set(state.replicas_behind)
    _UNREAD.set(max(0, state.last.sequence - await gauges.evaluated_sequence(service.database)))
