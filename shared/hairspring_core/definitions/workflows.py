"""Workflows: inputs, and the steps that use them."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType, field
from msgspec.structs import asdict

from hairspring_core.conditions.condition import compile_if
from hairspring_core.definitions.fields import Count, Faults, Name, Some, Span, Spec, Text
from hairspring_core.definitions.graph import ancestors, needs_of
from hairspring_core.definitions.limits import Rates, Retry
from hairspring_core.definitions.problems import Path
from hairspring_core.definitions.queues import Enqueue
from hairspring_core.definitions.records import Audience, RecordsFrom
from hairspring_core.definitions.scopes import FIRING, Names, template_faults
from hairspring_core.definitions.steps.approval import Approval
from hairspring_core.definitions.steps.call import Call, Code
from hairspring_core.definitions.steps.email import Email
from hairspring_core.definitions.steps.http import Http
from hairspring_core.definitions.steps.notify import Notify
from hairspring_core.definitions.steps.publish import Publish
from hairspring_core.definitions.steps.sql import Sql
from hairspring_core.definitions.steps.task import Task
from hairspring_core.definitions.steps.wait import Wait
from hairspring_core.definitions.steps.wait_for import WaitFor
from hairspring_core.templates import TemplateError
from hairspring_core.values import data, limits
from hairspring_core.values.data import suggest, type_name

_ACTIONS = ("http", "sql", "publish", "task", "email", "notify", "enqueue", "call", "set")
KINDS = (*_ACTIONS, "fail", "wait", "wait_for", "approval", "audience", "steps", "code")
# The other kinds would store what they render.
_KINDS_WITH_SECRETS = ("http", "sql")

_TYPES: dict[str, Callable[[Any], bool]] = {
    "string": lambda value: type(value) is str,
    "number": lambda value: type(value) in data.NUMBERS,
    "integer": lambda value: type(value) is int or (isinstance(value, float) and value.is_integer()),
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


class Repeat(Spec, frozen=True):
    """Does the step again, `every` so often, until the template holds. It can read the step's own output."""

    until: Text
    every: Span
    max: Count | None = None  # rounds, after which the step fails


class Undo(Spec, frozen=True):
    """What takes a step back if the run fails or is stopped. It can read that step's output."""

    condition: Text | bool = field(default=True, name="if")
    timeout: Span | None = None
    retry: Retry | None = None
    http: Http | UnsetType = UNSET
    sql: Sql | UnsetType = UNSET
    publish: Publish | UnsetType = UNSET
    task: Task | UnsetType = UNSET
    email: Email | UnsetType = UNSET
    notify: Notify | UnsetType = UNSET
    enqueue: Enqueue | UnsetType = UNSET
    call: Call | UnsetType = UNSET
    set: Any = UNSET

    def faults(self) -> Faults:
        if sum(getattr(self, kind) is not UNSET for kind in _ACTIONS) != 1:
            yield (), f"needs one thing to do: {', '.join(_ACTIONS)}"


class Step(Spec, frozen=True, rename={"condition": "if"}):
    """One thing that a workflow does."""

    id: Name
    description: str = ""
    condition: Text | bool = True
    timeout: Span | None = None
    retry: Retry | None = None
    needs: Name | list[Name] | None = None
    on_error: Literal["fail", "continue"] = "fail"
    repeat: Repeat | None = None
    for_each: Text | Some[Any] | RecordsFrom | None = None
    channel: Name | None = None
    parallel: Annotated[int, Meta(ge=1, le=1000)] | None = None
    rate_limit: Rates | None = None
    http: Http | UnsetType = UNSET
    sql: Sql | UnsetType = UNSET
    publish: Publish | UnsetType = UNSET
    task: Task | UnsetType = UNSET
    email: Email | UnsetType = UNSET
    notify: Notify | UnsetType = UNSET
    enqueue: Enqueue | UnsetType = UNSET
    set: Any = UNSET
    fail: Text | UnsetType = UNSET
    wait: Wait | UnsetType = UNSET
    wait_for: WaitFor | UnsetType = UNSET
    audience: Audience | UnsetType = UNSET
    call: Call | UnsetType = UNSET
    approval: Approval | UnsetType = UNSET
    steps: Annotated[list[Step], Meta(min_length=1)] | UnsetType = UNSET
    code: Code | UnsetType = UNSET
    undo: Undo | None = None

    @staticmethod
    def stand_in(at: Path) -> dict[str, Any]:
        return {"id": f"steps[{at[-1]}]"}

    @property
    def kinds(self) -> list[str]:
        return [kind for kind in KINDS if getattr(self, kind) is not UNSET]

    @property
    def stored_records(self) -> RecordsFrom | None:
        """Its for_each, if that goes through an audience or a channel."""
        return self.for_each if isinstance(self.for_each, RecordsFrom) and self.for_each.queue is None else None

    @property
    def undoing(self) -> Step | None:
        return Step(self.id, **asdict(self.undo)) if self.undo else None

    def placed(self, at: Path) -> Iterator[tuple[Path, Step]]:
        """Itself, its undo and all that is inside it."""
        yield at, self
        if undoing := self.undoing:
            yield (*at, "undo"), undoing
        for index, step in enumerate(self.steps or ()):
            yield from step.placed((*at, "steps", index))

    def _group_faults(self) -> Faults:
        for name in ("timeout", "retry"):
            if getattr(self, name):
                yield (name,), "is for the steps inside a group; put it on those"
        if isinstance(self.for_each, RecordsFrom):
            yield (
                ("for_each",),
                "over a queue, an audience or a channel takes one action; `call` a workflow for each record",
            )
        for index, step in enumerate(self.steps or ()):
            if step.needs is not None:
                yield ("steps", index, "needs"), "the steps of a group run in order"
            if step.audience is not UNSET or isinstance(step.for_each, RecordsFrom):
                yield ("steps", index), "queues, audiences and channels cannot be worked through inside a group"
        if self.repeat:
            for at, step in self.placed(()):
                if at and step.undo:
                    yield (*at, "undo"), "cannot be inside a group that repeats; put it on the group"

    def faults(self) -> Faults:
        if self.steps:
            yield from self._group_faults()
        if self.approval and self.for_each is not None:
            yield (
                ("for_each",),
                "put the approval in a group, so that each record's has a step of its own to be decided by",
            )
        if self.undo and isinstance(self.for_each, RecordsFrom):
            yield ("undo",), "applies to a step, or to each record of a list; not to a queue, an audience or a channel"
        if not self.kinds:
            yield (), f"needs something to do: {', '.join(KINDS)}"
        for extra in self.kinds[1:]:
            yield (extra,), f"a step does one thing, and this one has {self.kinds[0]}; add another step"
        for name in ("parallel", "rate_limit"):
            if getattr(self, name) and self.for_each is None:
                yield (name,), f"{name} applies to the records of a for_each"
        if self.channel and not self.stored_records:
            yield ("channel",), "fulfils records that have ids; give the step a for_each over an audience or a channel"
        if self.audience is not UNSET and self.for_each is not None:
            yield ("for_each",), "an audience step selects records once; put the for_each on a later step"

    def template_faults(self, names: Names) -> Faults:
        if isinstance(self.for_each, str):
            yield from _expression_faults(self.for_each, ("for_each",), names)
        elif isinstance(self.for_each, list):
            yield from template_faults(self.for_each, ("for_each",), names)
        if self.for_each is not None:
            names = {**names, "record": None}
        with_secrets = {**names, "secrets": None}
        if isinstance(self.condition, str):
            yield from _expression_faults(self.condition, ("if",), names)
        if self.repeat:
            with_itself = {**names, "steps": {self.id, *(names["steps"] or ())}}
            yield from _expression_faults(self.repeat.until, ("repeat", "until"), with_itself)
        if undoing := self.undoing:
            for path, message in undoing.template_faults({**names, "steps": {self.id, *(names["steps"] or ())}}):
                yield ("undo", *path), message
        seen = set(names["steps"] or ())
        for index, step in enumerate(self.steps or ()):
            for path, message in step.template_faults({**names, "steps": seen}):
                yield ("steps", index, *path), message
            seen = seen | {step.id}
        for kind in self.kinds:
            if kind in ("steps", "code"):
                continue
            if kind == "wait_for":  # its other templates are over the incoming event, and it checks them itself
                if self.wait_for is not UNSET and self.wait_for.count:
                    yield from template_faults(self.wait_for.count.params, (kind, "count", "params"), names)
                continue
            action = data.to_builtins(getattr(self, kind))
            if kind == "audience":
                for name, value in action.items():
                    more: Names = {"id": {"record": None}, "params": {"secrets": None}}.get(name, {})
                    yield from template_faults(value, (kind, name), {**names, **more})
                continue
            yield from template_faults(action, (kind,), with_secrets if kind in _KINDS_WITH_SECRETS else names)


def _expression_faults(source: str, at: Path, names: Names) -> Faults:
    try:
        compile_if(source)
        yield from template_faults(source, at, names)
    except TemplateError as error:
        yield at, str(error)


class Workflow(Spec, frozen=True, rename={"cleanup": "finally"}):
    """Steps that run in order, or as the graph that their `needs` make; then `finally`, however the run ends."""

    steps: Annotated[list[Step], Meta(min_length=1, max_length=limits.STEPS)]
    cleanup: Annotated[list[Step], Meta(max_length=limits.STEPS)] = []  # noqa: RUF012
    description: str = ""
    inputs: dict[Name, Input] = {}  # noqa: RUF012
    output: Any = UNSET

    @property
    def may_fail(self) -> set[str]:
        return {step.id for _, step in self.outer_steps if step.on_error == "continue"}

    @property
    def function(self) -> str | None:
        """The id of its code step."""
        return self.steps[0].id if self.steps[0].code else None

    @property
    def channels(self) -> list[str]:
        return list(dict.fromkeys(step.channel for _, step in self.placed_steps if step.channel))

    @property
    def input_readers(self) -> list[tuple[str, str | None]]:
        """The steps that read the trigger's input, each with the channel that it names."""
        sources = ((step.id, step.stored_records) for _, step in self.placed_steps)
        return [(step_id, source.channel) for step_id, source in sources if source and source.reads_input]

    @property
    def placed_steps(self) -> list[tuple[Path, Step]]:
        """Every step and undo at any depth, with its path in the workflow."""
        return [placed for at, step in self.outer_steps for placed in step.placed(at)]

    @property
    def called(self) -> list[tuple[Path, str]]:
        """The workflows that it runs as children."""
        found: list[tuple[Path, str]] = []
        for at, step in self.placed_steps:
            found += [((*at, "call", "workflow"), step.call.workflow)] if step.call else []
            found += (
                [((*at, "code", "calls", *place), name) for *place, name in enumerate(step.code.calls or ())]
                if step.code
                else []
            )
        return found

    @property
    def outer_steps(self) -> list[tuple[Path, Step]]:
        """Those that are in no group."""
        sections = (("steps", self.steps), ("finally", self.cleanup))
        return [((section, index), step) for section, steps in sections for index, step in enumerate(steps)]

    def faults(self) -> Faults:
        needs = needs_of([(step.id, step.needs) for step in self.steps])
        before = ancestors(needs)
        earlier: set[str] = set()
        audiences = {step.id for step in self.steps if step.audience is not UNSET or not step.kinds}
        for at, step in self.outer_steps:
            names: Names = {**FIRING, "inputs": self.inputs, "steps": before[step.id] if at[0] == "steps" else earlier}
            if at[0] == "finally":
                names = {**names, "run": (*(FIRING["run"] or ()), "state", "reason")}
                if step.needs is not None:
                    yield (*at, "needs"), "the steps of finally run in order"
                if step.audience is not UNSET:
                    yield (*at, "audience"), "cannot be selected in finally; select it among the steps"
            elif step.needs is not None:
                for name in needs[step.id] - needs.keys():
                    yield (*at, "needs"), f"there is no step {name!r}{suggest(name, needs)}"
                if step.id in before[step.id]:
                    yield (*at, "needs"), f"makes a cycle: {step.id!r} would wait for itself"
            if (source := step.stored_records) and source.audience:
                usable = audiences.intersection(names["steps"] or ())
                if source.audience not in usable:
                    message = f"no earlier audience step has the id {source.audience!r}"
                    yield (*at, "for_each", "audience"), message + suggest(source.audience, usable)
            for path, message in step.template_faults(names):
                yield (*at, *path), message
            earlier.add(step.id)
        if self.output is not UNSET:
            ids = {step.id for step in self.steps}
            yield from template_faults(self.output, ("output",), {**FIRING, "inputs": self.inputs, "steps": ids})
        yield from self._placement_faults()

    def _placement_faults(self) -> Faults:
        ids: set[str] = set()
        placed = [(at, step) for at, step in self.placed_steps if at[-1] != "undo"]
        for at, step in placed:
            if step.id in ids:
                yield (*at, "id"), f"an earlier step already has the id {step.id!r}"
            ids.add(step.id)
            if step.undo and at[0] == "finally":
                yield (*at, "undo"), "the steps of finally are never undone"
            if step.code and (len(placed) > 1 or step != Step(step.id, step.description, code=step.code)):
                yield (
                    (*at, "code"),
                    "must be its workflow's only step, with no options; `call` that workflow from another",
                )
        for at, step in placed:
            if step.undo and f"undo {step.id}" in ids:
                yield (*at, "undo"), f"is shown as the step 'undo {step.id}', and another step has that id"
        if len(placed) > limits.STEPS:
            yield (
                ("finally" if self.cleanup else "steps",),
                f"brings the workflow past the limit of {limits.STEPS} steps",
            )


def steps_in(holder: Any) -> Iterator[Any]:
    """Of a workflow as plain data: every step and undo, at any depth."""
    for step in (*holder.get("steps", ()), *holder.get("finally", ())):
        yield step
        yield from filter(None, [step.get("undo")])
        yield from steps_in(step)
