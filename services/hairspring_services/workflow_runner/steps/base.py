"""What an executor is given, and what it promises."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import tzinfo
from functools import cache
from hashlib import blake2b
from typing import Any

import msgspec

from hairspring_core.bus.bus import Bus
from hairspring_core.connectors.connections import Connections
from hairspring_core.connectors.http import HttpConnector
from hairspring_core.definitions.triggers import Trigger
from hairspring_core.runs.firing import Firing
from hairspring_core.runs.journal import Entry
from hairspring_core.runs.outcomes import Effect, Outcome
from hairspring_core.runs.progress import Progress, Unit
from hairspring_core.store.database import Pool
from hairspring_core.templates import Scope


@dataclass(slots=True)
class Resources:
    """What steps can reach."""

    http: HttpConnector
    connections: Connections
    bus: Bus
    database: Pool
    installation: bytes = b""  # its id; read with the runner's lease, and so before any run
    inbox_full: bool = False


@cache
def _keyed(installation: bytes) -> blake2b:
    return blake2b(digest_size=16, key=installation)


class Attempt(msgspec.Struct, gc=False):
    resources: Resources
    scope: Scope
    run_id: int
    trigger_id: int
    key: str | None
    firing: Firing
    trigger: Trigger
    zone: tzinfo
    step_id: str
    timeout: float | None
    unit: Unit
    started_at: float
    earlier_waits: list[str]  # the wait_for steps that come before this one
    progress: Progress
    _idempotency_key: str = ""

    def _digest(self, rest: str) -> str:
        firing = self.firing
        run = f"{self.trigger_id}\0{firing.origin}\0{firing.worker}" if firing.origin else self.run_id
        digest = _keyed(self.resources.installation).copy()
        digest.update(f"{run}{rest}".encode())
        return digest.hexdigest()

    @property
    def run_key(self) -> str:
        """From which a worker makes the idempotency keys of a function's steps."""
        return self._digest("")

    @property
    def idempotency_key(self) -> str:
        """The same on every attempt, and different for every other step, record or round of any run anywhere."""
        if not self._idempotency_key:
            self._idempotency_key = self._digest(f"\0{self.step_id}\0{self.unit.rounds}\0{self.unit.item}")
        return self._idempotency_key

    @property
    def attempt_id(self) -> str:
        """Tells this attempt from every other in the run."""
        return f"{self.idempotency_key}-{self.unit.serial}"

    @property
    def slept(self) -> bool:
        return self.unit.asleep is not None

    @property
    def slept_until(self) -> float | None:
        return self.unit.asleep.due_at if self.unit.asleep else None

    @property
    def answer(self) -> Entry | None:
        return self.unit.answer


class Executor(ABC):
    """Built once for each version of a workflow.

    A ValueError from it is a failure that waiting will not mend, and a CallError says itself whether it is one.
    An UnreadableDefinition is no failure: the run waits, and the attempt is made again.
    """

    # Whether it calls out. If so it is timed, and what came before it is recorded first.
    calls_out = False
    default_timeout: float | None = None
    # Whether it enforces its timeout itself, or whoever answers its sleep does.
    times_itself = False
    # Whether its sleep can be ended by hand.
    releasable = False
    # Whether a test run's output only stands in for the real one.
    output_is_external = False
    # Whether it has no outside effect, so that a test run performs it.
    only_reads = False
    # Whether a secret in what it gets back is masked.
    masks = False

    @abstractmethod
    def __init__(self, spec: Any) -> None: ...

    @abstractmethod
    async def perform(self, attempt: Attempt) -> Outcome: ...

    async def test_run(self, attempt: Attempt) -> Outcome:
        """For a test run: says what `perform` would do, with no outside effect."""
        return await self.perform(attempt)

    def interrupt(self, attempt: Attempt, kill: bool) -> tuple[tuple[Effect, ...], bool]:
        """A sleeping attempt is given up or released. Says what to store, and whether to wait for its answer even so."""
        return (), False
