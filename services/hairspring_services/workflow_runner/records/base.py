"""What a source of records promises."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any, NamedTuple

from hairspring_core.runs.outcomes import Done, Effect, Failed, Sleep
from hairspring_services.workflow_runner.steps.base import Attempt


class Record(NamedTuple):
    id: str  # part of its idempotency key. Taking an id again, once it has finished, begins it afresh
    data: Any


class RecordSource(ABC):
    """Records that live outside the run. The journal keeps each one that is taken, until it is settled."""

    @abstractmethod
    async def take(self, attempt: Attempt, count: int, known: Collection[str]) -> list[Record] | Sleep:
        """Up to `count` more; none if there are no more. `known` is the ids that the run has taken and not finished.

        In a test run (`attempt.firing.mode`) it is called once, and must use nothing up.
        """

    @abstractmethod
    def settle(self, attempt: Attempt, record: Record, outcome: Done | Failed | None) -> tuple[Effect, ...]:
        """What became of a record, after the step's retries. None if the run stopped before it was finished."""
