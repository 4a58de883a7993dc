"""The answers to `why`."""

from typing import Literal

from msgspec import Struct

from hairspring_core.conditions import Finding
from hairspring_core.messages.api import Drop, Incident, TriggerView
from hairspring_core.messages.events import EventView
from hairspring_core.runs.states import State

Kind = Literal["event", "run", "trigger"]
# In the order in which they are listed: from the furthest that an event can get, to the least far.
Outcome = Literal[
    "fired",
    "cancelled",
    "awaited",
    "held",
    "pending",
    "error",
    "duplicate",
    "stale",
    "unchanged",
    "suppressed",
    "passed_over",
    "unknown",
    "too_early",
    "disabled",
    "unverified",
    "unmatched",
]


class RunBrief(Struct):
    id: str
    state: State
    reason: str | None
    event_id: str | None
    created_at: str


class Verdict(Struct):
    """What one trigger made of an event, through its source, its cancel_on or a wait_for of its workflow."""

    trigger: str
    through: Literal["source", "cancel_on", "wait_for"]
    outcome: Outcome
    detail: str
    tests: list[Finding]
    key: str | None = None
    runs: list[RunBrief] = []  # those that it made, or cancelled
    until: str | None = None  # when the window that holds it fires, or lets it go
    changed_since: bool = False  # the trigger has been edited, switched or deleted since


class EventAnswer(Struct):
    """`outcomes` counts every verdict, and `verdicts` has the first `limit` of them."""

    summary: str
    event: EventView
    outcomes: dict[Outcome, int]
    verdicts: list[Verdict]
    near_topics: list[str]  # where no trigger listens: like ones that some do


class StepBrief(Struct):
    step: str
    kind: str
    error: str | None  # of its last attempt, where it waits to try again


class RunAnswer(Struct):
    summary: str
    run: RunBrief
    trigger: str
    cause: str
    topic: str | None  # of its event
    until: str | None  # when what it waits for is over, if that is a time
    expires_at: str | None  # by its ttl or stop_checking, unless it has started
    stops_at: str | None  # by its stop_after
    waiting_steps: list[StepBrief]
    failed_steps: list[StepBrief]
    ahead: list[RunBrief]  # runs that hold the place that it needs


class TriggerAnswer(Struct):
    summary: str
    notes: list[str]  # what an operator should look at
    trigger: TriggerView
    recent_runs: list[RunBrief]
    failed_runs: list[RunBrief]
    drops: list[Drop]
    incidents: list[Incident]
    open_windows: int  # counted up to 10,000
    next_window_at: str | None
    latest_event: EventAnswer | None  # the newest retained on its topics, with its verdict alone


class Why(Struct):
    """Each thing that the subject names. One call searches the events for a second or so.

    `next` continues the search, for the event or for an earlier one with the same id, among `unsearched` messages.
    """

    subject: str
    trigger: TriggerAnswer | None
    run: RunAnswer | None
    event: EventAnswer | None
    retained: int
    unsearched: int
    next: str | None
    other_topics: list[str] = []  # on which events with the same id were found
