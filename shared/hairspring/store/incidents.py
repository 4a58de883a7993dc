"""What an operator must hear of."""

from typing import Literal

import structlog
from prometheus_client import Counter

from hairspring.store.database import Database

Kind = Literal["events_lost", "event_loop"]

_log = structlog.get_logger()
_RAISED = Counter("hairspring_incidents", "Incidents raised, by kind.", ["kind"])


async def raise_incident(database: Database, kind: Kind, detail: str) -> None:
    await database.execute("insert into hairspring.incidents (kind, detail) values ($1, $2)", kind, detail)
    _RAISED.labels(kind).inc()
    _log.error(kind, detail=detail)
