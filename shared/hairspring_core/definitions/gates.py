"""The options that make a firing depend on earlier events."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from hairspring_core.conditions import Condition
from hairspring_core.definitions.fields import Faults, Some, Span, Spec, Text, TopicPattern
from hairspring_core.definitions.problems import Path
from hairspring_core.definitions.scopes import EVENT, template_faults
from hairspring_core.values.times import parse_duration

Size = Annotated[int, Meta(ge=1, le=10_000)]


def condition_faults(when: dict[str, Any] | None) -> Faults:
    if when is not None:
        found: list[tuple[Path, str]] = []
        condition = Condition(when, at=("when",), report=lambda *fault: found.append(fault))
        yield from found
        for path, source in condition.templates:
            yield from template_faults(source, path, EVENT)


def identity_faults(source: str | None, name: str) -> Faults:
    """For a template that tells one event from another, and so cannot be fixed text."""
    yield from template_faults(source, (name,), EVENT)
    if source and "{{" not in source:
        yield (name,), 'takes a template, like "{{ event.data.id }}"'


class Dedupe(Spec, frozen=True, rename={"period": "for"}):
    """How long an event's identity is remembered. `by` adds a business identity."""

    by: Text | None = None
    period: Span = "7d"

    def faults(self) -> Faults:
        return identity_faults(self.by, "by")


class OnChange(Spec, frozen=True):
    """Fires when `when` becomes true for a key. With `record`, a key first seen true does not fire."""

    first_sight: Literal["fire", "record"] = "fire"


class Debounce(Spec, frozen=True):
    """Fires with a key's last event, after `quiet` without another, or `max` after the first."""

    quiet: Span
    max: Span | None = None

    def faults(self) -> Faults:
        if self.max and parse_duration(self.max) < parse_duration(self.quiet):
            yield ("max",), "is shorter than quiet, which would then never count"


class Batch(Spec, frozen=True):
    """Fires with `size` of a key's events, or with fewer `wait` after the first."""

    size: Size
    wait: Span | None = None


class Threshold(Spec, frozen=True):
    """Fires when `count` of a key's events fall inside `within`, and then counts afresh."""

    count: Size
    within: Span


class Join(Spec, frozen=True):
    """Fires when each of the trigger's topics has had an event for a key inside `within`."""

    within: Span
    on_timeout: Literal["drop", "fire"] = "drop"  # `fire` goes ahead with the events that did come


class CancelOn(Spec, frozen=True, rename={"condition": "when"}):
    """Stops the unfinished runs and open windows whose key is the cancelling event's."""

    topic: TopicPattern | Some[TopicPattern]
    key: Text
    condition: dict[str, Any] | None = None
    lookback: Span | None = None

    def faults(self) -> Faults:
        yield from template_faults(self.key, ("key",), EVENT)
        yield from condition_faults(self.condition)
