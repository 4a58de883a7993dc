"""Reports a clock that disagrees with the one that decides."""

from prometheus_client import Gauge

from hairspring_core.store.database import Database
from hairspring_core.store.monitoring.incidents import raise_incident_once
from hairspring_core.values.times import format_duration

_TOLERATED_SECONDS = 2.0
_SKEW = Gauge("hairspring_clock_skew_seconds", "How far a clock is ahead of PostgreSQL's.", ["of"])


class SkewWatch:
    def __init__(self, database: Database, label: str, whose: str) -> None:
        self._database, self._label, self._whose = database, label, whose
        self._reported = 0.0

    async def note(self, ahead: float) -> None:
        """Raises an incident when a skew appears, and again if it doubles or turns round."""
        _SKEW.labels(self._label).set(round(ahead, 3))
        if abs(ahead) < _TOLERATED_SECONDS / 2:
            self._reported = 0.0
        elif abs(ahead - self._reported) > max(_TOLERATED_SECONDS, abs(self._reported)):
            by = f"{format_duration(round(abs(ahead)))} {'ahead of' if ahead > 0 else 'behind'}"
            detail = f"The clock of {self._whose} is {by} PostgreSQL's, which decides. Set right whichever is wrong."
            await raise_incident_once(self._database, "clock_skew", detail)
            self._reported = ahead
