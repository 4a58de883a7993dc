"""Workflows: inputs, and the steps that use them."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType

from hairspring.conditions.condition import compile_if
from hairspring.definitions.fields import Faults, Name, Span, Spec, Text
from hairspring.definitions.limits import Retry
from hairspring.definitions.problems import Path
from hairspring.definitions.scopes import FIRING, Names, template_faults
from hairspring.definitions.steps.http import Http
from hairspring.definitions.steps.publish import Publish
from hairspring.definitions.steps.sql import Sql
from hairspring.definitions.steps.wait import Wait
from hairspring.templates import TemplateError
from hairspring.values import limits
from hairspring.values.data import type_name

KINDS = ("http", "sql", "publish", "set", "fail", "wait")
# The other kinds would store what they render.
_KINDS_WITH_SECRETS = ("http", "sql")

_TYPES: dict[str, Callable[[Any], bool]] = {
    "string": lambda value: type(value) is str,
    "number": lambda value: type(value) in (int, float),
    "integer": lambda value: type(value) is int or (type(value) is float and value.is_integer()),
    "boolean": lambda value: type(value) is bool,
    "object": lambda value: type(value) is dict,
    "array": lambda value: type(value) is list,
    "any": lambda _: True,
}


class Input(Spec, frozen=True):
    """A value that the workflow needs. `default: null` makes it optional."""

    type: Literal["string", "number", "integer", "boolean", "object", "array", "any"]
    default: Any = UNSET
    description: str = ""

    @staticmethod
    def stand_in(at: Path) -> dict[str, Any]:
        return {"type": "any"}

    def mismatch(self, value: Any) -> str | None:
        if _TYPES[self.type](value) or (value is None and self.default is None):
            return None
        return f"must be of type {self.type}, and is {type_name(value)}"

    def faults(self) -> Faults:
        if self.default is not UNSET and (mismatch := self.mismatch(self.default)):
            yield ("default",), mismatch


class Step(Spec, frozen=True, rename={"condition": "if"}):
    """One thing that a workflow does."""

    unavailable: ClassVar = (
        *("task", "email", "notify", "enqueue", "wait_for", "audience"),
        *("needs", "on_error", "repeat", "for_each", "parallel", "rate_limit", "channel"),
    )

    id: Name
    description: str = ""
    condition: Text | bool = True
    timeout: Span | None = None
    retry: Retry | None = None
    http: Http | UnsetType = UNSET
    sql: Sql | UnsetType = UNSET
    publish: Publish | UnsetType = UNSET
    set: Any = UNSET
    fail: Text | UnsetType = UNSET
    wait: Wait | UnsetType = UNSET

    @staticmethod
    def stand_in(at: Path) -> dict[str, Any]:
        return {"id": f"steps[{at[-1]}]"}

    @property
    def kinds(self) -> list[str]:
        return [kind for kind in KINDS if getattr(self, kind) is not UNSET]

    def faults(self) -> Faults:
        if not self.kinds:
            yield (), f"needs something to do: {', '.join(KINDS)}"
        for extra in self.kinds[1:]:
            yield (extra,), f"a step does one thing, and this one has {self.kinds[0]}; add another step"

    def template_faults(self, names: Names) -> Faults:
        with_secrets = {**names, "secrets": None}
        if isinstance(self.condition, str):
            try:
                compile_if(self.condition)
                yield from template_faults(self.condition, ("if",), names)
            except TemplateError as error:
                yield ("if",), str(error)
        for kind in self.kinds:
            action = msgspec.to_builtins(getattr(self, kind))
            yield from template_faults(action, (kind,), with_secrets if kind in _KINDS_WITH_SECRETS else names)


class Workflow(Spec, frozen=True):
    """Steps that run in order."""

    unavailable: ClassVar = ("finally",)

    steps: Annotated[list[Step], Meta(min_length=1, max_length=limits.STEPS)]
    description: str = ""
    inputs: dict[Name, Input] = {}  # noqa: RUF012

    def faults(self) -> Faults:
        earlier: set[str] = set()
        for index, step in enumerate(self.steps):
            for path, message in step.template_faults({**FIRING, "inputs": self.inputs, "steps": earlier}):
                yield ("steps", index, *path), message
            if step.id in earlier:
                yield ("steps", index, "id"), f"an earlier step already has the id {step.id!r}"
            earlier.add(step.id)
