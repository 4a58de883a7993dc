"""What an executor is given, and what it promises."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import tzinfo
from hashlib import blake2b
from typing import Any

from hairspring.bus.bus import Bus
from hairspring.connectors.connections import Connections
from hairspring.connectors.http import HttpConnector
from hairspring.runs.outcomes import Outcome
from hairspring.templates import Scope


@dataclass(slots=True)
class World:
    """What steps can reach."""

    http: HttpConnector
    connections: Connections
    bus: Bus
    installation: bytes = b""  # its id; read with the runner's lease, and so before any run
    inbox_full: bool = False


@dataclass(slots=True)
class Attempt:
    world: World
    scope: Scope
    run_id: int
    step_id: str
    depth: int
    zone: tzinfo
    started_at: float
    slept_until: float | None  # set when the attempt goes on after a Sleep

    @property
    def idempotency_key(self) -> str:
        """The same on every attempt, and different for every other step of any run anywhere."""
        text = f"{self.run_id}\0{self.step_id}".encode()
        return blake2b(text, digest_size=16, key=self.world.installation).hexdigest()


class Executor(ABC):
    """Built once for each version of a workflow. A ValueError from it is a failure that waiting will not mend."""

    # Whether it calls out. If so it is timed, and what came before it is recorded first.
    calls_out = False
    # Whether a test run's output only stands in for the real one.
    output_is_external = False

    @abstractmethod
    def __init__(self, spec: Any) -> None: ...

    @abstractmethod
    async def perform(self, attempt: Attempt) -> Outcome: ...

    async def rehearse(self, attempt: Attempt) -> Outcome:
        """For a test run: says what `perform` would do, with no outside effect."""
        return await self.perform(attempt)
