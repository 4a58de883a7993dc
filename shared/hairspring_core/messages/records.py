"""The bodies of the API for records."""

from typing import Any, Literal, get_args

from msgspec import Struct

RecordState = Literal["selected", "succeeded", "failed", "skipped", "stopped", "left_out"]
RECORD_STATES: tuple[RecordState, ...] = get_args(RecordState)
MOST_REPORTS = 10_000


class StateReport(Struct, forbid_unknown_fields=True):
    """A record that the trigger fulfilled in this channel has reached this state, which may have any name."""

    trigger: str
    channel: str
    record: str | int | float
    state: str


class UnknownReport(Struct):
    index: int
    reason: str


class Reported(Struct):
    """`refusals` gives the first hundred of the `unknown`, which were not stored."""

    recorded: int
    repeated: int
    unknown: int
    refusals: list[UnknownReport]


class RecordView(Struct):
    """What became of a record in a step. One that an audience step `selected` has its data as `output`."""

    step: str
    record: str
    state: RecordState
    output: Any
    error: str | None = None
    log: str | None = None
    attempts: int = 0
    finished_at: str | None = None
