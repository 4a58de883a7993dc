"""The bodies of the HTTP API."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from hairspring._errors import ProblemDetails as ProblemDetails
from hairspring_core.messages.constraints import ConstraintView
from hairspring_core.runs.firing import InputSource
from hairspring_core.runs.states import Mode, State

TriggerState = Literal["enabled", "paused", "disabled", "completed"]


class Page[T](Struct):
    """Part of a list. Pass `next` as `cursor` for the rest."""

    items: list[T]
    next: str | None


class Accepted(Struct):
    """The event is on disk."""

    id: str


class Change(Struct, omit_defaults=True):
    section: str
    name: str
    change: Literal["created", "updated", "renamed", "deleted"]
    was: str | None = None  # the name of one that is renamed


class Applied(Struct):
    """What an apply changed, or would change in a dry run. `notes` say what that does to work already taken in."""

    changes: list[Change]
    unchanged: int
    revision: int
    dry_run: bool
    notes: list[str] = []


class Rename(Struct, forbid_unknown_fields=True):
    to: str


class Fire(Struct, forbid_unknown_fields=True):
    """A firing by hand. `data` stands for the event's."""

    inputs: dict[str, Any] = {}
    key: str | int | None = None
    data: Any = {}
    mode: Mode = "production"


class FireOne(Fire):
    """With `wait`, the answer comes once the run has ended, or after so many seconds."""

    wait: Annotated[float, Meta(ge=0, le=100)] | None = None


class Fired(Struct, omit_defaults=True):
    """It has more than `run_id` if the request had `wait`."""

    run_id: str
    state: State | UnsetType = UNSET
    reason: str | UnsetType | None = UNSET
    output: Any = UNSET


class FireMany(Fire, kw_only=True):
    """The same firing, of each of these triggers."""

    names: list[str]


class FiredMany(Struct):
    run_ids: dict[str, str]


class Backfill(Struct, forbid_unknown_fields=True, rename={"start": "from", "end": "to"}):
    """A past range of a schedule, both ends included. An instant with no offset is in the schedule's time zone."""

    start: str
    end: str
    dry_run: bool = False


class Backfilled(Struct):
    """`firings` is the nominal times that had no run yet. `already_run` counts the others."""

    firings: list[str]
    run_ids: list[str]
    already_run: int


class BackfillMany(Backfill, kw_only=True):
    """The same range, of each of these triggers."""

    names: list[str]


class BackfilledMany(Struct):
    triggers: dict[str, Backfilled]


class Names(Struct, forbid_unknown_fields=True):
    """The triggers that a bulk action applies to."""

    names: list[str]


class TriggerView(Struct):
    name: str
    state: TriggerState
    source: str
    workflow: str
    owner: str
    schedule: str | None  # in words
    next_fire_at: str | None
    last_fired_for: str | None
    disable_at: str | None  # null too once enabling has overridden it
    missed: int
    error: str | None
    cursor: str | int | float | None  # these three are a poll's
    last_polled_at: str | None  # when its last whole fetch began
    next_poll_at: str | None  # null while one is under way
    replaying: bool
    constraints: list[ConstraintView]
    runs: dict[State, int]
    definition: dict[str, Any]


class Drop(Struct):
    """An event that matched the trigger, and why it made no run."""

    event_id: str
    topic: str
    reason: str
    detail: str
    dropped_at: str


class Attempt(Struct):
    number: int
    record: str | None  # under for_each: its index in the list, or its id
    state: str
    started_at: str
    finished_at: str | None
    error: str | None
    log: str | None
    output: Any = None  # only of a step of `finally` that a retry of the run has since done again, or skipped
    child_run_id: str | None = None  # of a call


class StepView(Struct):
    id: str
    kind: str
    state: Literal["pending", "running", "waiting", "succeeded", "failed", "skipped", "stopped"]
    output: Any
    error: str | None
    attempts: list[Attempt]
    records: dict[str, int] | None = None  # over an audience or a channel: `total`, and how many have ended in each way
    needs: list[str] = []
    in_finally: bool = False
    within: str | None = None  # the group or function that it is a step of
    undoes: bool = False


class RunView(Struct):
    """A run. In a list `event` and `events` are null, and so are `inputs` and `steps` if the run is large."""

    id: str
    trigger: str
    workflow: str
    state: State
    reason: str | None
    mode: Mode | None
    key: str | None
    event_id: str | None
    created_at: str
    started_at: str | None
    finished_at: str | None
    scheduled_for: str | None = None
    backfill: bool = False
    inputs: dict[str, Any] | None = None
    input_sources: dict[str, InputSource] | None = None
    steps: list[StepView] | None = None
    event: dict[str, Any] | None = None
    events: list[dict[str, Any]] | None = None
    records: dict[str, dict[str, int]] = {}  # those that it fulfilled, by channel and by each state that they reached
    output: Any = None  # once it has succeeded
    parent_run_id: str | None = None


class Incident(Struct):
    """Something that an operator must know of, such as events_lost."""

    kind: str
    trigger: str | None
    detail: str
    raised_at: str
