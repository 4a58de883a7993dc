"""Options that say how fast and how persistently runs go."""

from typing import Annotated, ClassVar

from msgspec import Meta

from hairspring.definitions.fields import Count, Faults, Some, Span, Spec, Text


class Rates(Spec, frozen=True):
    """No sliding window of a second, a minute or an hour holds more starts than its limit."""

    per_second: Count | None = None
    per_minute: Count | None = None
    per_hour: Count | None = None

    def as_list(self) -> list[int | None]:
        return [self.per_second, self.per_minute, self.per_hour]

    def faults(self) -> Faults:
        if not any(self.as_list()):
            yield (), "needs per_second, per_minute or per_hour"


class RateLimit(Rates, frozen=True):
    """Limits on one trigger's starts. Runs past a limit wait."""

    unavailable: ClassVar = ("per_key", "overflow")


class Retry(Spec, frozen=True):
    """How a failed step is tried again."""

    max: Annotated[int, Meta(ge=0, le=99)] = 3
    errors: Some[Text] | None = None
    delay: Span = "1s"
