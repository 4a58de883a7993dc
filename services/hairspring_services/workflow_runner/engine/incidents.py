"""Tells the operator of definitions that this runner cannot read."""

import time
from contextlib import suppress

from hairspring_core.store.database import UNAVAILABLE, Database
from hairspring_core.store.monitoring.incidents import raise_incident_once

_REMEMBERED_SECONDS = 60.0


class UnreadableIncidents:
    """The store raises each only once. This spares it a query for every run that meets the same definition."""

    def __init__(self) -> None:
        self._reported: set[str] = set()
        self._forget_at = 0.0

    async def report(self, database: Database, problem: str) -> None:
        if (now := time.monotonic()) > self._forget_at:
            self._reported, self._forget_at = set(), now + _REMEMBERED_SECONDS
        if problem not in self._reported:
            self._reported.add(problem)
            detail = (
                f"A workflow-runner {problem}. Runs that need it wait until it is mended, or a newer runner takes them."
            )
            with suppress(*UNAVAILABLE):
                await raise_incident_once(database, "definition_unreadable", detail)
