"""What a task's function is given, and what it may raise."""

import threading
from typing import Any

from hairspring._errors import UserError
from hairspring._protocol import Checkpoint, log_tail
from hairspring._values import with_bytes

_LOGGING = threading.Lock()  # plain functions log from their own threads


class TaskFailed(UserError):
    """Fails the attempt with exactly this message, and no traceback."""


class TransientError(TaskFailed):
    """Fails the attempt in a way that is retried even where no `retry` is defined."""


def encodable(text: str) -> str:
    """File names and the like can hold lone surrogates, which JSON in UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()


class Log:
    __slots__ = ("logged",)

    def __init__(self) -> None:
        self.logged = ""

    def log(self, *values: object, end: str = "\n") -> None:
        """Adds to the log that is kept with the attempt, as `print` would."""
        text = encodable(" ".join(map(str, values)) + end)
        with _LOGGING:
            self.logged = log_tail(self.logged + text)


class Task(Log):
    """One attempt at a task step."""

    __slots__ = (
        "checkpoints",
        "clock_offset",
        "id",
        "idempotency_key",
        "input",
        "is_refused",
        "must_leave",
        "name",
        "raw_input",
        "run_id",
        "stop_requested",
        "trace",
    )

    def __init__(self, claimed: dict[str, Any], clock_offset: float = 0.0, has_bytes: bool = True) -> None:
        self.id: str = claimed["id"]
        self.name: str = claimed["name"]
        self.raw_input: Any = claimed["input"]
        self.input: Any = with_bytes(self.raw_input) if has_bytes else self.raw_input
        self.run_id: str = claimed["run_id"]
        self.idempotency_key: str = claimed["idempotency_key"]  # the same on every attempt
        self.trace: dict[str, str] = claimed.get("trace") or {}  # the event's traceparent and tracestate, as headers
        self.stop_requested = False
        self.logged = ""
        # For a workflow's function:
        self.clock_offset = clock_offset  # from `time.monotonic` to the clock that decides
        self.must_leave = self.is_refused = False
        self.checkpoints: list[Checkpoint] = []  # that go with its result
