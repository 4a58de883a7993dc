"""Triggers: when a workflow runs."""

from typing import Any, ClassVar

from hairspring.conditions import Condition
from hairspring.definitions.fields import Duration, Faults, Name, Some, Span, Spec, Text, TopicPattern
from hairspring.definitions.limits import RateLimit, Retry
from hairspring.definitions.problems import Path
from hairspring.definitions.scopes import EVENT, FIRING, template_faults

SOURCES = ("event", "manual")


class Manual(Spec, frozen=True):
    """The trigger fires only by hand."""


class EventSource(Spec, frozen=True):
    """The trigger fires for events on these topics."""

    unavailable: ClassVar = ("since",)

    topic: TopicPattern | Some[TopicPattern]
    webhook: Name | None = None


class Dedupe(Spec, frozen=True, rename={"period": "for"}):
    """How long an event's identity is remembered."""

    by: Text | None = None
    period: Span = "7d"


class Trigger(Spec, frozen=True, rename={"condition": "when"}):
    """A workflow, the source that fires it, and the gates between them."""

    unavailable: ClassVar = (
        *("schedule", "poll", "queue", "activity", "version", "on_change", "debounce", "batch", "threshold", "join"),
        *("silence", "cancel_on", "calendar", "off_days", "concurrency", "priority", "max_queue_time", "urgent_at"),
        *("maintenance_buffer", "stop_after", "target", "disable_at", "pause_after_failures", "constraints"),
        *("once_per_record", "input_from"),
    )

    workflow: Name
    description: str = ""
    labels: list[Text] | dict[Text, str] | None = None
    manual: Manual | None = None
    event: EventSource | None = None
    condition: dict[str, Any] | None = None
    inputs: dict[str, Any] | None = None
    key: Text | None = None
    dedupe: Dedupe | bool = True
    delay: Duration | None = None
    ttl: Span | None = None
    rate_limit: RateLimit | None = None
    retry: Retry | None = None

    @property
    def source(self) -> str:
        return next(name for name in SOURCES if getattr(self, name) is not None)

    def faults(self) -> Faults:
        sources = [name for name in SOURCES if getattr(self, name) is not None]
        if not sources:
            yield (), f"needs a source: {', '.join(SOURCES)}"
        for extra in sources[1:]:
            yield (extra,), f"a trigger has one source, and this one has {sources[0]}; any trigger can be fired by hand"
        if sources and self.event is None:
            for name, is_set in (("when", self.condition is not None), ("dedupe", self.dedupe is not True)):
                if is_set:
                    yield (name,), f"{name} applies to events, and this trigger's source is {sources[0]}"
        if self.condition is not None:
            found: list[tuple[Path, str]] = []
            condition = Condition(self.condition, at=("when",), report=lambda *fault: found.append(fault))
            yield from found
            for path, source in condition.templates:
                yield from template_faults(source, path, EVENT)
        yield from template_faults(self.inputs, ("inputs",), FIRING)
        yield from template_faults(self.key, ("key",), EVENT)
        if isinstance(self.dedupe, Dedupe):
            yield from template_faults(self.dedupe.by, ("dedupe", "by"), EVENT)
            if self.dedupe.by and "{{" not in self.dedupe.by:
                yield ("dedupe", "by"), 'takes a template, like "{{ event.data.order_id }}"'
