"""The moves that a run can make."""

from typing import NamedTuple

from hairspring_core.runs.states import Ending, LiveStage


class Move(NamedTuple):
    """fn.move."""

    id: int
    fence: int
    stage: LiveStage | Ending
    reason: str | None = None
    due_at: float | None = None
    entries: bytes = b""
