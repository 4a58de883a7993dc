"""Settings that all triggers share."""

from hairspring_core.definitions.fields import Count, Duration, Faults, Some, Span, Spec, Zone
from hairspring_core.definitions.limits import Rates
from hairspring_core.definitions.schedules import Schedule
from hairspring_core.definitions.smtp import Smtp


class Retention(Spec, frozen=True):
    """How long finished runs, evaluated events and the audit log's entries are kept."""

    runs: Span = "30d"
    events: Span = "7d"
    audit: Span = "365d"


class Maintenance(Spec, frozen=True):
    """A recurring time in which no step starts."""

    schedule: Schedule
    duration: Span

    def faults(self) -> Faults:
        if self.schedule.spread or self.schedule.missed != "once":
            yield ("schedule",), "spread and missed apply to triggers, not to a maintenance window"
        if self.schedule.end_after and not self.schedule.start_at:
            yield ("schedule", "end_after"), "needs a start_at to count from"


class Defaults(Spec, frozen=True):
    """The settings that a trigger's own options fall back on. Each version of a trigger keeps them."""

    timezone: Zone = "UTC"
    spread: Duration | None = None
    max_queue_time: Span = "1d"
    maintenance_buffer: Duration = "5m"


class Settings(Defaults, frozen=True):
    """Settings that all triggers share."""

    rate_limit: Rates | None = None
    concurrency: Count | None = None
    max_schedule_firings_per_hour: Count | None = None
    maintenance: Some[Maintenance] | None = None
    retention: Retention = Retention()
    overdue_after: Span = "1m"
    smtp: Smtp | None = None

    @property
    def defaults(self) -> Defaults:
        return Defaults(self.timezone, self.spread, self.max_queue_time, self.maintenance_buffer)
