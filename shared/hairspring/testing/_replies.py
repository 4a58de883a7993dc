"""What a test says that steps, polls and counts are answered with, and what they asked."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from hairspring.worker.task import TaskFailed, TransientError

PERFORMED: Any = object()
MISSING: Any = object()
_OF_A_ROUND = re.compile(r"\[.*?\](?=[/#]|$)|#\d+")


def _names(workflow: str | None, step: str) -> Iterator[str]:
    """What a test may call a step, the most exact first. The last is its id in the workflow."""
    plain = _OF_A_ROUND.sub("", step)
    own = ("undo " if plain.startswith("undo ") else "") + plain.removeprefix("undo ").rpartition("/")[2]
    for name in (step, plain, own) if workflow else (step,):
        yield f"{workflow}.{name}" if workflow else name
    yield from (step, plain, own) if workflow else ()


def _meant(reply: Any) -> Any:
    if type(reply) is dict and type(reply.get("raises")) is str and reply.keys() <= {"raises", "transient"}:
        return (TransientError if reply.get("transient") else TaskFailed)(reply["raises"])
    return reply


class Replies:
    def __init__(self) -> None:
        self._coming: dict[str, list[Any]] = {}
        self._last: dict[str, Any] = {}
        self.calls: defaultdict[str, list[Any]] = defaultdict(list)

    @property
    def unused(self) -> list[str]:
        return [name for name, coming in self._coming.items() if coming]

    def set(self, name: str, replies: tuple[Any, ...]) -> None:
        self._coming[name] = list(map(_meant, replies))
        self._last[name] = self._coming[name][-1]

    def take(self, workflow: str | None, step: str, request: Any) -> Any:
        """The last is given again and again. It may be PERFORMED or MISSING, or an exception."""
        names = list(dict.fromkeys(_names(workflow, step)))
        for name in names:
            self.calls[name].append(request)
        if (name := next((name for name in names if name in self._last), None)) is None:  # type: ignore[assignment]
            return MISSING
        return self._coming[name].pop(0) if self._coming[name] else self._last[name]

    def lack(self, kind: str, workflow: str | None, step: str) -> str:
        what = f"The {kind} step {step!r} of {workflow!r}" if workflow else f"The {kind} {step!r}"
        return f"{what} has no reply, and a test reaches nothing outside. Give {[*_names(workflow, step)][-1]!r} one."
