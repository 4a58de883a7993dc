"""Tests of definitions. `hairspring test` runs them, and nothing applies them."""

from collections.abc import Callable
from typing import Annotated, Any

from hairspring_core.definitions import shape
from hairspring_core.definitions.fields import Faults, Instant, Name, Some, Spec, Text, checked
from hairspring_core.definitions.problems import Problem
from hairspring_core.values import topics
from hairspring_core.values.times import parse_duration, parse_instant

SECTION = "tests"


def _check_time(text: str) -> None:
    parse: Callable[[str], float] = parse_instant if text[4:5] == "-" else parse_duration
    parse(text)


class Emit(Spec, frozen=True):
    topic: Annotated[str, checked(topics.check_topic, "a topic")]
    data: Any = None
    id: Text | None = None
    headers: dict[str, str] | None = None


class Fire(Spec, frozen=True):
    trigger: Name
    inputs: dict[str, Any] | None = None
    key: Text | None = None
    data: Any = None


class Signal(Spec, frozen=True):
    trigger: Name
    name: Name


class Enqueue(Spec, frozen=True):
    queue: Name
    data: Any = None
    reference: Text | None = None


class OnRun(Spec, frozen=True):
    """For the trigger's oldest run that has not ended; with `key`, its oldest of that key."""

    trigger: Name
    key: Text | None = None


class Decision(OnRun, frozen=True):
    step: Text | None = None
    comment: str | None = None


class Approve(Decision, frozen=True):
    fields: dict[str, Any] | None = None


class Release(OnRun, frozen=True):
    step: Text | None = None
    data: Any = None


class Report(Spec, frozen=True):
    trigger: Name
    channel: Name
    record: Text
    state: Text


class Expectations(Spec, frozen=True):
    """Each list is whole and in order. Each mapping in it needs only the fields that matter."""

    expect: dict[str, list[dict[str, Any]]] | None = None
    expect_calls: dict[str, list[Any]] | None = None
    expect_events: dict[str, list[Any]] | None = None
    expect_messages: dict[str, list[dict[str, Any]]] | None = None

    @property
    def expects(self) -> bool:
        return any(getattr(self, name) for name in Expectations.__struct_fields__)


class Action(Expectations, frozen=True):
    emit: Emit | None = None
    fire: Fire | None = None
    advance: Annotated[str, checked(_check_time, "a duration or an instant, like 3d or 2029-03-01T09:00")] | None = None
    replies: dict[str, Any] | None = None
    signal: Signal | None = None
    enqueue: Enqueue | None = None
    approve: Approve | None = None
    reject: Decision | None = None
    release: Release | None = None
    stop: OnRun | None = None
    report: Report | None = None

    def faults(self) -> Faults:
        if sum(getattr(self, name) is not None for name in self.__struct_fields__) != 1:
            yield (), f"takes exactly one of {', '.join(self.__struct_fields__)}"
        yield from _empty_replies(self.replies)


class Test(Expectations, frozen=True, kw_only=True):
    do: Some[Action]
    at: Instant | None = None
    replies: dict[str, Any] | None = None
    performs: list[Text] | None = None

    def faults(self) -> Faults:
        if not (self.expects or any(action.expects for action in self.do)):
            yield (), "expects nothing; add expect, expect_calls, expect_events or expect_messages"
        yield from _empty_replies(self.replies)


def _empty_replies(replies: dict[str, Any] | None) -> Faults:
    for name, reply in (replies or {}).items():
        if reply == []:
            yield ("replies", name), "a list has one reply for each attempt; write [[]] to reply with an empty list"


def check_tests(section: Any, problems: list[Problem]) -> dict[str, Any]:
    """By name, as plain data."""
    if type(section) is not dict:
        problems.append(Problem((SECTION,), "takes a mapping by name"))
        return {}
    return {name: shape.conform(Test, test, (SECTION, name), problems) for name, test in section.items()}
