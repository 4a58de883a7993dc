"""The bodies of the routes that an editor of triggers uses."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from hairspring_core.definitions.problems import Problem
from hairspring_core.definitions.workflows import Input
from hairspring_core.gates.trial import Trial


class Draft(Struct, forbid_unknown_fields=True):
    """A trigger and its own alert: the one that has its name and watches no other trigger.

    `replaces` is the tag of what the draft was made from, and null for a new trigger.
    """

    name: str
    trigger: dict[str, Any]
    alert: dict[str, Any] | None = None  # without `triggers`
    replaces: str | None = None


class StoredDraft(Struct):
    """A draft of a trigger as it is applied. Saving leaves the trigger with its `owner`."""

    draft: Draft
    owner: str
    other_alerts: list[str]  # those that watch it, besides its own


class SampleEvent(Struct, forbid_unknown_fields=True):
    """An event to try a draft against. Without a `topic`, it is taken to be on one that the trigger listens to."""

    data: Any = {}
    topic: str | None = None
    id: str = "sample"
    time: str | None = None
    headers: dict[str, str] = {}


class PreviewRequest(Struct, forbid_unknown_fields=True):
    """`yaml`, if given, takes the place of the draft's name, trigger and alert."""

    draft: Draft = field(default_factory=lambda: Draft("", {}))
    yaml: str | None = None
    event: SampleEvent | None = None
    firings: Annotated[int, Meta(ge=1, le=100)] = 5


class Timeline(Struct):
    """A schedule in words, and its next firings with the spread included."""

    words: str
    timezone: str
    firings: list[str]


class InputOrigin(Struct):
    """Where an input's value comes from unless one is given by hand. `missing` means that nothing else gives one."""

    name: str
    source: Literal["trigger", "default", "event", "missing"]
    value: Any = None
    known: bool = False  # false if `value` depends on an event that was not given
    error: str | None = None


class Preview(Struct):
    """What saving would refuse, and what the sound parts of the draft would do. `draft` is null for unreadable YAML."""

    draft: Draft | None
    problems: list[Problem]
    schedule: Timeline | None = None
    trial: Trial | None = None
    inputs: list[InputOrigin] = []
    is_stale: bool = False  # what the draft replaces has been changed or deleted since


class YamlText(Struct):
    yaml: str


class StepSummary(Struct):
    id: str
    kind: str
    description: str
    cleanup: bool  # it is under `finally`


class WorkflowView(Struct):
    name: str
    owner: str
    description: str
    inputs: dict[str, Input]
    steps: list[StepSummary]
    triggers: int  # how many run it


class Choices(Struct):
    """What a trigger can name, by section, with the `pools`, `workers` and concurrency `groups` in use."""

    names: dict[str, list[str]]
    timezone: str


class FoundNames(Struct):
    """The first names, and how many there are in all."""

    names: list[str]
    total: int
