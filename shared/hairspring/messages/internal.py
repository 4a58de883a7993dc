"""Requests from one service to another. Each can be repeated without harm."""

from typing import Any

import msgspec

from hairspring.runs.states import Mode


class FireRequest(msgspec.Struct, frozen=True):
    """Asks the active evaluator for a run. Requests with the same trigger, mode and id get the same run."""

    trigger: str
    id: str
    inputs: dict[str, Any]
    key: str | None
    data: Any
    mode: Mode


class FireReply(msgspec.Struct, frozen=True):
    """The run, or the HTTP status and the reason that there is none."""

    run_id: int | None = None
    status: int = 200
    refusal: str | None = None


# By the last part of the subject.
REQUESTS = {"fire": (FireRequest, FireReply)}
