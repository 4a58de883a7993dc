"""What an operator must hear of."""

from typing import Literal, get_args

import structlog
from prometheus_client import Counter

from hairspring_core.store.database import Database

Kind = Literal[
    "clock_skew",
    "database_went_back",
    "events_lost",
    "stream_unavailable",
    "event_loop",
    "poll_failing",
    "sla_at_risk",
    "definition_unreadable",
    "run_held",
    "stalled",
]

_log = structlog.get_logger()
_RAISED = Counter("hairspring_incidents", "Incidents raised, by kind.", ["kind"])
for _kind in get_args(Kind):  # exported from the start, so that the first shows as a rise
    _RAISED.labels(_kind)


async def raise_incident(database: Database, kind: Kind, detail: str, trigger_id: int | None = None) -> None:
    query = "insert into hairspring.incidents (kind, detail, trigger_id) values ($1, $2, $3)"
    await database.execute(query, kind, detail, trigger_id)
    _announce(kind, detail)


async def raise_incident_once(database: Database, kind: Kind, detail: str, trigger_id: int | None = None) -> None:
    """For a fault that lasts, and that every pass of every replica meets: the same detail is raised at most daily."""
    if await database.fetchval("select fn.raise_incident_once($1, $2, $3)", kind, detail, trigger_id):
        _announce(kind, detail)


async def raise_incident_since(database: Database, kind: Kind, detail: str, since: float) -> None:
    """For a fault that began at `since`, and that every replica meets in its own way. Only the first is heard."""
    if await database.fetchval("select fn.raise_incident_since($1, $2, to_timestamp($3))", kind, detail, since):
        _announce(kind, detail)


def _announce(kind: Kind, detail: str) -> None:
    _RAISED.labels(kind).inc()
    _log.error(kind, detail=detail)
