"""What a worker sends to the gateway, and the orders that it gets back."""

from typing import Annotated, Literal

from msgspec import Meta, Raw, Struct, field

from hairspring._names import DEFAULT_POOL, check_name

BATCH = 1000
LEASE_SECONDS = 10.0
LOG_LENGTH = 65_536
ERROR_LENGTH = 2000

_NULL = Raw(b"null")
_ClaimId = Annotated[str, Meta(pattern="^[0-9A-Za-z_-]{1,64}$")]


def log_tail(log: str) -> str:
    """The end of a log says most about how an attempt ended."""
    return log if len(log) <= LOG_LENGTH else "…" + log[1 - LOG_LENGTH :]


class _FromWorker(Struct):
    worker: str

    def __post_init__(self) -> None:
        check_name(self.worker)


class Claim(_FromWorker):
    """Asks for up to `max` tasks with these names, waiting `wait` seconds for the first.

    `unanswered` has the `id` of earlier claims that got no answer. Any tasks that they took are offered again.
    """

    tasks: Annotated[list[str], Meta(min_length=1, max_length=BATCH)]
    pool: str = DEFAULT_POOL
    max: Annotated[int, Meta(ge=1, le=BATCH)] = 1
    wait: Annotated[float, Meta(ge=0, le=60)] = 20
    lease: Annotated[float, Meta(ge=1, le=3600)] = LEASE_SECONDS
    id: _ClaimId | None = None
    unanswered: Annotated[list[_ClaimId], Meta(max_length=BATCH)] = []

    def __post_init__(self) -> None:
        for name in (self.worker, self.pool, *self.tasks):
            check_name(name)


class Heartbeat(_FromWorker):
    """Renews the leases of these tasks. `logs` has, by id, the whole log so far of any whose log has grown."""

    ids: Annotated[list[str], Meta(max_length=BATCH)]
    logs: dict[str, str] = field(default_factory=dict)


class Orders(Struct):
    """Tasks that should finish soon, and tasks that are no longer the worker's and should be abandoned."""

    stop: list[str]
    kill: list[str]


class Checkpoint(Struct, omit_defaults=True, gc=False):
    """Of a workflow's function: one attempt at a step that the worker made, or a step for the engine to make.

    `call` is whatever the worker knows the step by. `attempt` counts from 1, and a repeat of one is ignored. With
    `error` the attempt failed, and with `retry_in` another follows in so many seconds. For the engine's steps, `output`
    holds the arguments.
    """

    step: Annotated[str, Meta(min_length=1, max_length=600)]
    call: Annotated[str, Meta(min_length=1, max_length=1000)]
    kind: Literal["step", "undo", "wait", "wait_for", "call", "approval", "publish"] = "step"
    attempt: Annotated[int, Meta(ge=1)] = 1
    output: Raw = field(default_factory=lambda: _NULL)
    error: str | None = None
    retry_in: Annotated[float, Meta(ge=0, le=86400)] | None = None
    seconds: Annotated[float, Meta(ge=0, le=4e9)] = 0  # that the attempt took; or, for the engine's step, its timeout
    log: str | None = None
    undoable: bool = False


class TaskCheckpoints(Struct, gc=False):
    id: str
    steps: Annotated[list[Checkpoint], Meta(max_length=BATCH)]


class Checkpoints(_FromWorker):
    tasks: Annotated[list[TaskCheckpoints], Meta(max_length=BATCH)]


class Result(Struct, omit_defaults=True, gc=False):
    """With `error` the attempt failed, and with `transient` it is retried even where no `retry` is defined."""

    id: str
    output: Raw = field(default_factory=lambda: _NULL)  # left unread, so that one past a limit fails only its own task
    error: str | None = None
    transient: bool = False
    log: str | None = None
    steps: Annotated[list[Checkpoint], Meta(max_length=BATCH)] = []  # a function's last checkpoints


class Completion(_FromWorker):
    results: Annotated[list[Result], Meta(max_length=BATCH)]
