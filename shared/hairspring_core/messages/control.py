"""The bodies of run control."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from hairspring_core.runs.states import State
from hairspring_core.values import limits

Action = Literal["pause", "resume", "stop", "kill", "retry", "rollback", "release"]
ACTIONS: dict[Action, str] = {
    "pause": "hold runs before their next step",
    "resume": "let paused runs go on",
    "stop": "end runs once the steps in hand have finished",
    "kill": "end runs now, aborting the steps in hand",
    "retry": "take up ended runs from the step where they ended",
    "rollback": "remove finished runs",
    "release": "end runs' waits",
}


class Control(Struct, forbid_unknown_fields=True):
    """`step` and `data` are for a release: which wait, if not all, and what stands for the event's data.

    `forget_records` is for a rollback: the records that the runs fulfilled lose their states, and can be fulfilled again.
    `force` is for a retry: it goes on although `finally` may have undone the steps that succeeded.
    """

    step: str | None = None
    data: Any = None
    forget_records: bool = False
    force: bool = False


class ControlMany(Control):
    """The runs that meet all of `trigger`, `state` and `ids`. At least one must be given."""

    trigger: Annotated[str, Meta(min_length=1)] | None = None
    state: State | None = None
    ids: Annotated[list[str], Meta(min_length=1, max_length=limits.PAGE)] | None = None
    cursor: str | None = None


class Refused(Struct):
    id: str
    reason: str


class ControlledRuns(Struct):
    """How many runs were acted on, and how many were left alone."""

    count: int
    refused: int
    refusals: list[Refused]


class Controlled(ControlledRuns):
    """`refusals` gives the first hundred of the `refused`. Unless `next` is null, ask again with it as `cursor`."""

    next: str | None


class Decision(Struct, forbid_unknown_fields=True):
    """`step` picks one of several open approvals. `fields` are what an approval asks for."""

    step: str | None = None
    fields: dict[str, Any] = {}
    comment: str | None = None


class Decided(Struct):
    """The decision is on disk. It is also the step's output."""

    approved: bool
    by: str
    at: str
    comment: str | None
    fields: dict[str, Any]
