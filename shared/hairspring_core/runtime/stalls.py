"""Whether a process's work is getting through, and the incident that says why it did not."""

from hairspring_core import clock
from hairspring_core.bus.link import BusError
from hairspring_core.runtime import loops
from hairspring_core.store.database import Pool
from hairspring_core.store.monitoring.incidents import raise_incident_since
from hairspring_core.values.data import excerpt
from hairspring_core.values.times import format_instant

_REPORTED_SECONDS = 3.0


def work_fault(database: Pool) -> str | None:
    """Anybody may ask, so it names no address."""
    if database.watch.fault or not (failing := loops.stalled()):
        return database.watch.fault
    return f"its loop {failing.loop} keeps failing ({type(failing.error).__name__})"


class StallWatch:
    def __init__(self, database: Pool, whose: str) -> None:
        self._database, self._whose = database, whose
        self._since: float | None = None
        self._is_noted = False
        self._unreported: tuple[str, float] | None = None  # it waits here while the database is the cause

    def look(self) -> str | None:
        if (fault := work_fault(self._database)) is None:
            self._since, self._is_noted = None, False
            return None
        self._since = self._since or clock.now()
        if not self._is_noted and clock.now() - self._since >= _REPORTED_SECONDS:
            if not self._database.watch.fault and (failing := loops.stalled()) and isinstance(failing.error, BusError):
                fault = excerpt(str(failing.error), 500)
            detail = f"The {self._whose} could not do its work from {format_instant(int(self._since))}: {fault}."
            self._unreported, self._is_noted = (detail, self._since), True
        return fault

    async def report(self) -> None:
        if self._unreported:
            await raise_incident_since(self._database, "stalled", *self._unreported)
            self._unreported = None
