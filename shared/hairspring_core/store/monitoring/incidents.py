"""What an operator must hear of."""

import math
from typing import Literal, get_args

import structlog
from prometheus_client import Counter

from hairspring_core.store.database import Database
from hairspring_core.values.times import format_instant

Kind = Literal[
    "clock_skew",
    "database_went_back",
    "events_lost",
    "stream_unavailable",
    "event_loop",
    "poll_failing",
    "sla_at_risk",
    "definition_unreadable",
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


async def report_going_back(database: Database, to: float, forgotten: float) -> None:
    """The database has a write of the instant `to`, and lacks a later one. Of all who notice, the first is heard."""
    detail = (
        f"The database went back to about {format_instant(int(to))}. It has forgotten what was committed from then "
        f"until {format_instant(math.ceil(forgotten))} at least. Steps may run again, and what was accepted by HTTP then is lost."
    )
    if await database.fetchval("select fn.report_going_back($1, to_timestamp($2))", detail, forgotten):
        _announce("database_went_back", detail)


def _announce(kind: Kind, detail: str) -> None:
    _RAISED.labels(kind).inc()
    _log.error(kind, detail=detail)
