"""The answer to `plan`."""

from typing import Literal

from msgspec import Struct

from hairspring_core.gates.simulation import Simulated
from hairspring_core.messages.api import Change, TriggerState


class Example(Struct):
    """A firing, by its event; where a window gathered several, the last."""

    event_id: str
    topic: str
    time: str


class Difference(Struct):
    count: int = 0
    examples: list[Example] = []  # the first five


class PlannedSchedule(Struct):
    in_words: str
    firings: list[str]


class TriggerPlan(Struct):
    """`applied` and `edited` are null for a side that has no event source, and likewise the schedules."""

    name: str
    change: Literal["created", "updated", "deleted", "unchanged"]  # updated also through what it refers to
    source: str
    state: TriggerState | None = None  # both sides are simulated as if it were enabled
    applied: Simulated | None = None
    edited: Simulated | None = None
    runs: int | None = None  # that it really made in the period; null if it is new, or they are too many to count
    gained: Difference | None = None  # firings of the edited side alone
    lost: Difference | None = None
    altered: Difference | None = None  # of both sides, with another key, other inputs or another error
    applied_schedule: PlannedSchedule | None = None
    edited_schedule: PlannedSchedule | None = None

    @property
    def differs(self) -> bool:
        before, after = (side.firings if side else [] for side in (self.applied_schedule, self.edited_schedule))
        return before != after or any(part and part.count for part in (self.gained, self.lost, self.altered))


class Plan(Struct):
    """`triggers` has the first `limit` of those `compared`, beginning with those that are `differing`."""

    since: str
    through: str
    is_complete: bool  # if not, a limit was reached at `through`
    events: int  # on the topics of these triggers
    changes: list[Change]
    compared: int
    differing: int
    triggers: list[TriggerPlan]
    notes: list[str]
