"""Work queues, the triggers that watch them and the step that adds to them."""

from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from hairspring_core.definitions.fields import Count, Faults, Name, Span, Spec, Text
from hairspring_core.definitions.item_schema import schema_faults
from hairspring_core.values.data import excerpt
from hairspring_core.values.times import parse_instant

Priority = Literal["urgent", "normal", "low"]
PRIORITIES: tuple[Priority, ...] = get_args(Priority)


def priority_rank(priority: str) -> int:
    if priority.lower() not in PRIORITIES:
        raise ValueError(f"{excerpt(priority, 60)!r} is not one of {', '.join(PRIORITIES)}")
    return PRIORITIES.index(priority.lower())


class Queue(Spec, frozen=True):
    """Items of work. Without `retries`, only an item whose lease ran out is tried again, three times."""

    description: str = ""
    schema: dict[str, Any] | None = None
    retries: Annotated[int, Meta(ge=0, le=99)] | None = None
    lease: Span = "1m"
    sla: Span | None = None

    def faults(self) -> Faults:
        for path, message in schema_faults(self.schema) if self.schema else ():
            yield ("schema", *path), message


class QueueSource(Spec, frozen=True):
    """The trigger keeps one run going from `min_items` new items on, and one more for each `backlog_per_run`."""

    name: Name
    min_items: Count = 1
    max_runs: Annotated[int, Meta(ge=1, le=10_000)] = 1
    backlog_per_run: Count = 1


class Enqueue(Spec, frozen=True):
    """Adds an item to a queue."""

    queue: Name
    data: Any = msgspec.field(default_factory=dict)
    reference: Text | None = None
    priority: Text = "normal"
    defer_until: Text | None = None

    def faults(self) -> Faults:
        for name, check in (("priority", priority_rank), ("defer_until", parse_instant)):
            if (value := getattr(self, name)) and "{{" not in value:
                try:
                    check(value)
                except ValueError as error:
                    yield (name,), str(error)
