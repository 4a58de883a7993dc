"""The wait step."""

from typing import Annotated

from hairspring_core.definitions.fields import Faults, Spec, checked
from hairspring_core.values.times import parse_duration, parse_instant


def _check_duration(text: str) -> None:
    if "{{" not in text:
        parse_duration(text)


def _check_instant(text: str) -> None:
    if "{{" not in text:
        parse_instant(text)


class Wait(Spec, frozen=True, rename={"duration": "for"}):
    """A durable timer."""

    duration: Annotated[str, checked(_check_duration, "a duration with its unit, like 30s or 5m")] | None = None
    until: Annotated[str, checked(_check_instant, "an instant")] | None = None

    def faults(self) -> Faults:
        if (self.duration is None) == (self.until is None):
            yield (), "needs either for or until"
