"""Settings that all triggers share."""

from typing import ClassVar

from hairspring.definitions.fields import Span, Spec, Zone
from hairspring.definitions.limits import Rates


class Retention(Spec, frozen=True):
    """How long finished runs and evaluated events are kept."""

    runs: Span = "30d"
    events: Span = "7d"


class Settings(Spec, frozen=True):
    """Settings that all triggers share."""

    unavailable: ClassVar = (
        *("concurrency", "max_schedule_firings_per_hour", "spread", "max_queue_time"),
        *("maintenance_buffer", "maintenance", "smtp"),
    )

    timezone: Zone = "UTC"
    rate_limit: Rates | None = None
    retention: Retention = Retention()
