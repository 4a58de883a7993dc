"""The task step, and the trigger's say in where it runs."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from hairspring._names import DEFAULT_POOL as DEFAULT_POOL
from hairspring_core.definitions.fields import Faults, Name, Spec

MOST_COPIES = 1000


class Task(Spec, frozen=True):
    """Hands work to a worker, and takes its result. `pool` overrides the trigger's target."""

    name: Name
    input: Any = msgspec.field(default_factory=dict)
    pool: Name | None = None


class Target(Spec, frozen=True):
    """Where task steps run. Of `workers`, the first that is free gets the task. `copies` is the runs per firing."""

    pool: Name | None = None
    workers: Annotated[list[Name], Meta(min_length=1, max_length=MOST_COPIES)] | None = None
    copies: Annotated[int, Meta(ge=1, le=MOST_COPIES)] | Literal["all"] = 1

    @property
    def counted_pool(self) -> str | None:
        """The pool whose workers get a copy each, if they are not listed."""
        return (self.pool or DEFAULT_POOL) if self.copies == "all" and not self.workers else None

    def faults(self) -> Faults:
        for index, name in enumerate(self.workers or ()):
            if self.workers and self.workers.index(name) < index:
                yield ("workers", index), f"the worker {name!r} is listed already"
            if "{{" in name:
                yield ("workers", index), "takes a worker's name, and no template"
        if self.pool and "{{" in self.pool:
            yield ("pool",), "takes no template; the pool of a task step does"
