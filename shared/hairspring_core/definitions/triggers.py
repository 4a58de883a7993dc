"""Triggers: when a workflow runs."""

from typing import Annotated, Any

from hairspring_core.definitions.activity import Activity
from hairspring_core.definitions.constraints import Constraints, constraint_faults
from hairspring_core.definitions.fields import (
    Count,
    Duration,
    Faults,
    Instant,
    Name,
    Some,
    Span,
    Spec,
    Text,
    TopicPattern,
    checked,
    listed,
)
from hairspring_core.definitions.gates import (
    Batch,
    CancelOn,
    Debounce,
    Dedupe,
    Join,
    OnChange,
    Threshold,
    condition_faults,
    identity_faults,
)
from hairspring_core.definitions.limits import Concurrency, RateLimit, Retry, StopAfter
from hairspring_core.definitions.polls import Poll
from hairspring_core.definitions.problems import Path
from hairspring_core.definitions.queues import Priority, QueueSource
from hairspring_core.definitions.schedules import OffDays, Schedule
from hairspring_core.definitions.scopes import EVENT, FIRING, template_faults
from hairspring_core.definitions.steps.task import Target
from hairspring_core.templates import compile_template
from hairspring_core.values.times import parse_duration, parse_instant

SOURCES = ("poll", "event", "schedule", "queue", "activity", "manual")
WINDOWS = ("debounce", "batch", "threshold", "join", "silence")


def is_instant(since: str) -> bool:
    return "-" in since[1:]


def _check_since(since: str) -> None:
    (parse_instant if is_instant(since) else parse_duration)(since)


class Manual(Spec, frozen=True):
    """The trigger fires only by hand."""


class EventSource(Spec, frozen=True):
    """The trigger fires for events on these topics. With `since` it first replays those that are retained."""

    topic: TopicPattern | Some[TopicPattern]
    since: Annotated[str, checked(_check_since, "an instant, or a duration back like 24h")] | None = None
    webhook: Name | None = None


class Trigger(Spec, frozen=True, rename={"condition": "when"}):
    """A workflow, the source that fires it, and the gates between them."""

    workflow: Name
    renamed_from: Name | None = None
    description: str = ""
    labels: list[Text] | dict[Text, str] | None = None
    manual: Manual | None = None
    event: EventSource | None = None
    schedule: Schedule | None = None
    poll: Poll | None = None
    queue: QueueSource | None = None
    activity: Activity | None = None
    inputs: dict[str, Any] | None = None
    key: Text | None = None
    # The gates, in the order in which a firing meets them.
    version: Text | None = None
    condition: dict[str, Any] | None = None
    on_change: OnChange | bool = False
    dedupe: Dedupe | bool = True
    debounce: Debounce | None = None
    batch: Batch | None = None
    threshold: Threshold | None = None
    join: Join | None = None
    silence: Span | None = None
    delay: Duration | None = None
    constraints: Constraints | None = None
    calendar: Name | None = None
    off_days: OffDays | None = None
    maintenance_buffer: Duration | None = None
    concurrency: Concurrency | None = None
    rate_limit: RateLimit | None = None
    # What becomes of a run that waits, or fails.
    cancel_on: CancelOn | None = None
    ttl: Span | None = None
    priority: Priority = "normal"
    max_queue_time: Span | None = None
    urgent_at: Instant | None = None
    retry: Retry | None = None
    target: Target | None = None
    stop_after: StopAfter | None = None
    pause_after_failures: Count | None = None
    disable_at: Instant | None = None
    # Records.
    once_per_record: bool = True
    input_from: Name | None = None

    @staticmethod
    def stand_in(at: Path) -> dict[str, Any]:
        return {"workflow": ""}

    @property
    def source(self) -> str:
        return self._given(SOURCES)[0]

    @property
    def key_paths(self) -> list[tuple[Any, ...]]:
        return [path for expression in compile_template(self.key or "").expressions for path in expression.paths]

    def timezone(self, default: str) -> str:
        """The zone of its instants that have no offset. `default` is that of the settings."""
        return (self.schedule and self.schedule.timezone) or default

    def _given(self, names: tuple[str, ...]) -> list[str]:
        return [name for name in names if getattr(self, name) is not None]

    def faults(self) -> Faults:
        yield from self._source_faults()
        yield from self._gate_faults()
        yield from condition_faults(self.condition)
        yield from constraint_faults(self.constraints or [], self.delay)
        yield from template_faults(self.inputs, ("inputs",), FIRING)
        yield from template_faults(self.key, ("key",), {**EVENT, "inputs": None})
        yield from identity_faults(self.version, "version")

    def _source_faults(self) -> Faults:
        sources = self._given(SOURCES)
        if not sources:
            yield (), f"needs a source: {', '.join(SOURCES)}"
            return
        if self.poll and self.event:  # the poll backs up the events
            sources.remove("event")
        for extra in sources[1:]:
            yield (extra,), f"a trigger has one source, and this one has {sources[0]}; any trigger can be fired by hand"
        if self.event is None and self.poll is None:
            others = {
                "when": self.condition is not None and not self.activity,
                "dedupe": self.dedupe is not True,
                "on_change": self.on_change,
            }
            for name in (*self._given(("version", *WINDOWS)), *filter(others.get, others)):
                yield (name,), f"{name} applies to events, and this trigger's source is {sources[0]}"
        if self.queue and self.target and self.target.copies != 1:
            yield ("target", "copies"), "the backlog decides how many runs a queue trigger makes; set its max_runs"
        if self.off_days and not (self.schedule and self.calendar):
            yield ("off_days",), "needs a schedule and a calendar; other runs wait for the next working day"

    def _gate_faults(self) -> Faults:
        windows = self._given(WINDOWS)
        for extra in windows[1:]:
            yield (extra,), f"a trigger has one of {', '.join(WINDOWS)}, and this one has {windows[0]}"
        if self.on_change and not self.condition:
            yield ("on_change",), "needs a when, whose change it watches"
        if self.join and self.poll:
            yield ("join",), "waits for an event on each of its topics, and a poll's items have none of them"
        elif self.join and self.event and len(set(listed(self.event.topic))) < 2:
            yield ("join",), "needs a list of at least two topics under event"
        if self.cancel_on and not self.key:
            yield ("cancel_on",), "needs a key on the trigger too, to say which runs an event cancels"
        caps = self.concurrency
        if caps and caps.total and caps.per_key and caps.per_key > caps.total:
            yield ("concurrency", "per_key"), "is more than total, so it could never be reached"
        if self.priority == "urgent" and self.urgent_at:
            yield ("urgent_at",), "has no effect, since the priority is urgent already"
