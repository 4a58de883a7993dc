"""What a task's function is given, and what it may raise."""

import threading
from typing import Any

from hairspring._errors import UserError
from hairspring._protocol import log_tail
from hairspring._values import with_bytes

_LOGGING = threading.Lock()  # plain functions log from their own threads


class TaskFailed(UserError):
    """Fails the attempt with exactly this message, and no traceback."""


class TransientError(TaskFailed):
    """Fails the attempt in a way that is retried even where no `retry` is defined."""


def encodable(text: str) -> str:
    """File names and the like can hold lone surrogates, which JSON in UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()


class Task:
    """One attempt at a task step."""

    __slots__ = ("id", "idempotency_key", "input", "logged", "name", "run_id", "stop_requested", "trace")

    def __init__(self, claimed: dict[str, Any]) -> None:
        self.id: str = claimed["id"]
        self.name: str = claimed["name"]
        self.input: Any = with_bytes(claimed["input"])
        self.run_id: str = claimed["run_id"]
        self.idempotency_key: str = claimed["idempotency_key"]  # the same on every attempt
        self.trace: dict[str, str] = claimed.get("trace") or {}  # the event's traceparent and tracestate, as headers
        self.stop_requested = False
        self.logged = ""

    def log(self, *values: object, end: str = "\n") -> None:
        """Adds to the log that is kept with the attempt, as `print` would."""
        text = encodable(" ".join(map(str, values)) + end)
        with _LOGGING:
            self.logged = log_tail(self.logged + text)
