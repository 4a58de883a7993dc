"""The bodies of the API for workers."""

from typing import Any, Literal

from msgspec import Struct

from hairspring._protocol import BATCH as BATCH
from hairspring._protocol import ERROR_LENGTH as ERROR_LENGTH
from hairspring._protocol import LEASE_SECONDS as LEASE_SECONDS
from hairspring._protocol import LOG_LENGTH as LOG_LENGTH
from hairspring._protocol import Checkpoint as Checkpoint
from hairspring._protocol import Checkpoints as Checkpoints
from hairspring._protocol import Claim as Claim
from hairspring._protocol import Completion as Completion
from hairspring._protocol import Heartbeat as Heartbeat
from hairspring._protocol import Orders as Orders
from hairspring._protocol import Result as Result
from hairspring._protocol import log_tail as log_tail
from hairspring_core.values import limits

BATCH_BYTES = 32 * limits.MIB


WorkerState = Literal["idle", "busy", "gone"]


class ClaimedTask(Struct, omit_defaults=True, gc=False):
    """One attempt, which is the worker's for as long as it renews the lease, up to `timeout` seconds."""

    id: str
    name: str
    input: Any
    run_id: str
    idempotency_key: str
    timeout: float | None
    trace: dict[str, str] | None = None  # `traceparent` and any `tracestate`, if the run's event had them


class Claimed(Struct):
    tasks: list[ClaimedTask]
    now: float = 0.0  # by the clock that decides, in seconds since 1970


class Completed(Struct):
    """The results are on disk, but for those refused: they came late or twice, or from another worker."""

    refused: list[str]


class WorkerView(Struct):
    name: str
    pool: str
    state: WorkerState
    tasks: list[str]
    running: int
    seen_at: str
