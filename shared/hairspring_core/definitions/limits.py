"""Options that say how fast and how persistently runs go."""

from typing import Annotated, Literal

from msgspec import Meta

from hairspring._retries import DEFAULT_DELAY, DEFAULT_MAX
from hairspring_core.definitions.fields import Count, Faults, Name, Some, Span, Spec, Text
from hairspring_core.values.times import parse_duration


class Rates(Spec, frozen=True):
    """No sliding window of a second, a minute or an hour holds more starts than its limit."""

    per_second: Count | None = None
    per_minute: Count | None = None
    per_hour: Count | None = None

    def as_list(self) -> list[int | None] | None:
        rates = [self.per_second, self.per_minute, self.per_hour]
        return rates if any(rates) else None

    def faults(self) -> Faults:
        if not self.as_list():
            yield (), "needs per_second, per_minute or per_hour"


class RateLimit(Rates, frozen=True):
    """Limits on one trigger's starts, in all and for each key."""

    per_key: Rates | None = None
    overflow: Literal["wait", "skip"] = "wait"

    def faults(self) -> Faults:
        if not self.as_list() and not self.per_key:
            yield (), "needs per_second, per_minute, per_hour or per_key"


class Concurrency(Spec, frozen=True):
    """Caps on runs that have started and not finished. Triggers that name one group share them."""

    total: Count | None = None
    per_key: Count | None = None
    overflow: Literal["wait", "skip", "keep_latest", "replace"] = "wait"
    group: Name | None = None

    def faults(self) -> Faults:
        if not (self.total or self.per_key):
            yield (), "needs total or per_key"


class StopAfter(Spec, frozen=True, rename={"counted_from": "from"}):
    """Ends the run as stopped. `kill` aborts the step in hand, and `stop` lets it finish."""

    duration: Span
    how: Literal["kill", "stop"] = "kill"
    counted_from: Literal["fired", "started"] = "fired"

    def faults(self) -> Faults:
        if parse_duration(self.duration) > 10 * 86400:
            yield ("duration",), "is longer than the limit of 10d"


class Retry(Spec, frozen=True):
    """How a failed step is tried again."""

    max: Annotated[int, Meta(ge=0, le=99)] = DEFAULT_MAX
    errors: Some[Text] | None = None
    delay: Span = DEFAULT_DELAY
