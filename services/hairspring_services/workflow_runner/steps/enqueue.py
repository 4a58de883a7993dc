"""The enqueue step. The item is stored with the step's result, and so is added once."""

from typing import Any

import msgspec

from hairspring_core import clock
from hairspring_core.definitions.queues import Enqueue
from hairspring_core.messages.queues import NewItem
from hairspring_core.queues.items import check_item
from hairspring_core.runs.outcomes import Done, Outcome, Sleep
from hairspring_core.store.database import UNAVAILABLE
from hairspring_core.store.definitions.specs import reading_definition
from hairspring_core.store.queues.effects import enqueue_item
from hairspring_core.store.queues.items import find_queue
from hairspring_core.templates import compile_value
from hairspring_services.workflow_runner.steps.base import Attempt, Executor


class EnqueueStep(Executor):
    def __init__(self, spec: Enqueue) -> None:
        self._queue = spec.queue
        self._item = compile_value({name: getattr(spec, name) for name in NewItem.__struct_fields__})

    async def perform(self, attempt: Attempt) -> Outcome:
        try:
            queue = await find_queue(attempt.resources.database, self._queue)
        except UNAVAILABLE:
            return Sleep(clock.now() + 1, "waiting for the database")
        if queue is None:
            raise ValueError(f"there is no queue {self._queue!r} any more")
        with reading_definition(f"the queue {self._queue!r}"):
            schema = queue.schema
        item = msgspec.convert(self._item(attempt.scope), NewItem)
        checked = check_item(item, schema, attempt.zone)
        output: dict[str, Any] = {"queue": self._queue, "reference": checked.reference}
        if attempt.firing.mode == "test":
            return Done(output | {"data": item.data}, log=f"would add an item to {self._queue}")
        return Done(output, effects=(enqueue_item(attempt.run_id, queue, checked),))
