"""Workflows, compiled. A version never changes, so nothing here is ever out of date."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Any

from msgspec import UNSET

from hairspring_core.conditions.condition import compile_if
from hairspring_core.definitions.graph import needs_of
from hairspring_core.definitions.limits import Retry
from hairspring_core.definitions.records import RecordsFrom
from hairspring_core.definitions.triggers import Trigger
from hairspring_core.definitions.workflows import Step, Workflow
from hairspring_core.runs.journal import Added
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.specs import (
    UnreadableDefinition,
    decode_defaults,
    decode_trigger,
    reading_definition,
)
from hairspring_core.store.definitions.workflows import RunnableVersion, runnable_versions, workflow_versions
from hairspring_core.templates import Renderer, compile_template, compile_value
from hairspring_core.values import data
from hairspring_core.values.times import parse_duration, parse_zone
from hairspring_services.workflow_runner.engine.waits import Waits
from hairspring_services.workflow_runner.records.base import RecordSource
from hairspring_services.workflow_runner.records.queue import QueueRecords
from hairspring_services.workflow_runner.steps import EXECUTORS
from hairspring_services.workflow_runner.steps.base import Executor

_MOST_PLANS = 200_000
_MOST_WORKFLOWS = 5_000
_LOST_WORKERS = Retry(max=5, delay="100ms")  # in a row, with no step recorded in between


@dataclass(frozen=True, slots=True)
class ForEach:
    records: Renderer | RecordSource | RecordsFrom
    wanted: Renderer | None  # an `if` that looks at the record
    parallel: int
    rates: list[tuple[int, float]]  # so many starts in so many seconds


@dataclass(frozen=True, slots=True)
class PlannedStep:
    id: str
    position: int  # in its section
    kind: str
    executor: Executor
    needs: set[str]
    wanted: Renderer | None
    timeout: float | None
    retry: Retry | None
    repeat: tuple[Renderer, float, int | None] | None  # until, every, and the most rounds
    for_each: ForEach | None
    channel: str | None
    selects: bool  # it is an audience step
    earlier_waits: list[str]
    must_not_time_out: bool
    name: str  # its id in the workflow
    may_fail: bool = False
    undo: PlannedStep | None = None
    inner: tuple[PlannedStep, ...] = ()  # of a group; or of a function, the waits that it declares
    # Of a copy that is made for one run:
    added: Added | None = None
    scope: dict[str, Any] | None = None
    own_scope: dict[str, Any] | None = None  # the part of that which the run's lacks
    key: str | None = None


@dataclass(frozen=True, slots=True)
class Steps:
    main: list[PlannedStep]
    cleanup: list[PlannedStep]
    cleanup_ids: set[str]
    may_fail: set[str]
    is_graph: bool
    dependants: dict[str, list[PlannedStep]]  # of each main step: those that need it
    stores_records: bool
    masking: set[str]  # the steps whose outputs or records may have had a secret masked
    output: Renderer | None = None
    undos: dict[str, PlannedStep] = field(default_factory=dict)  # by the name of the step that each undoes
    cleans_up: bool = False  # it has an undo or a `finally`
    function: str | None = None  # the id of its code step


_NO_STEPS = Steps([], [], set(), set(), False, {}, False, set())


@dataclass(frozen=True, slots=True)
class Plan:
    name: str
    trigger: Trigger
    steps: Steps
    zone: tzinfo
    buffer: float
    unreadable: str | None = None  # why; the plan then has no steps, and nothing of its trigger but the name


def _source_of(spec: object) -> Renderer | RecordSource | RecordsFrom:
    if isinstance(spec, RecordsFrom):
        return QueueRecords(spec.queue) if spec.queue else spec
    return compile_value(spec)


def compile_step(
    step: Step, position: int, needs: set[str], waits: Waits | None, groups: Sequence[str] = ()
) -> PlannedStep:
    """With no `waits` it is a function's, which looks at its result itself."""
    [kind], ids = step.kinds, [*groups, step.id]
    inner = [compile_step(each, 0, set(), waits, ids) for each in step.steps or ()]
    if step.code:
        inner = [compile_step(Step(name, wait_for=wait), 0, set(), None) for name, wait in step.code.wait_for.items()]
    executor, for_each = EXECUTORS[kind](getattr(step, kind)), None
    wanted = (
        compile_if(step.condition)
        if isinstance(step.condition, str)
        else None
        if step.condition
        else compile_value(False)
    )
    if step.for_each is not None:
        expressions = compile_template(step.condition).expressions if isinstance(step.condition, str) else ()
        per_record = any(path[0] == "record" for expression in expressions for path in expression.paths)
        limits = zip((step.rate_limit and step.rate_limit.as_list()) or (), (1.0, 60.0, 3600.0), strict=False)
        for_each = ForEach(
            _source_of(step.for_each),
            wanted if per_record else None,
            step.parallel or 1,
            [(most, span) for most, span in limits if most],
        )
        wanted = None if per_record else wanted
    return PlannedStep(
        id=step.id,
        position=position,
        kind=kind,
        executor=executor,
        needs=needs,
        wanted=wanted,
        timeout=parse_duration(step.timeout) if step.timeout else executor.default_timeout,
        retry=_LOST_WORKERS if step.code else step.retry,
        repeat=(compile_if(step.repeat.until), parse_duration(step.repeat.every), step.repeat.max)
        if step.repeat
        else None,
        for_each=for_each,
        channel=step.channel,
        selects=kind == "audience",
        earlier_waits=waits.before(ids[0]) if waits and kind == "wait_for" else [],
        must_not_time_out=waits is not None and kind == "wait_for" and not waits.is_looked_at(ids),
        name=step.id,
        may_fail=step.on_error == "continue",
        undo=compile_step(step.undoing, 0, set(), waits) if step.undoing else None,
        inner=tuple(inner),
    )


def _all(steps: Iterable[PlannedStep]) -> Iterator[PlannedStep]:
    for step in steps:
        yield step
        yield from _all(step.inner)


def _output_of(workflow: Workflow) -> Renderer | None:
    if workflow.output is not UNSET:
        return compile_value(workflow.output)
    return (lambda scope: scope["steps"][function]["output"]) if (function := workflow.function) else None


def _compile(workflow: Workflow) -> Steps:
    waits = Waits(workflow)

    def section(steps: list[Step]) -> list[PlannedStep]:
        needs = needs_of([(step.id, step.needs) for step in steps])
        return [compile_step(step, position, needs[step.id], waits) for position, step in enumerate(steps)]

    is_graph = any(step.needs is not None for step in workflow.steps)
    main = section(workflow.steps)
    dependants: dict[str, list[PlannedStep]] = {step.id: [] for step in main}
    for planned in main:
        for name in planned.needs:
            dependants[name].append(planned)
    cleanup = section(workflow.cleanup)
    masking = {step.id for step in (*main, *cleanup) if any(each.executor.masks for each in _all([step]))}
    undos = {step.name: step.undo for step in _all(main) if step.undo}
    masking |= {
        step.id for _, step in workflow.placed_steps if step.stored_records and step.stored_records.audience in masking
    }
    return Steps(
        main,
        cleanup,
        {step.id for step in workflow.cleanup},
        workflow.may_fail,
        is_graph,
        dependants,
        any(step.stored_records for _, step in workflow.placed_steps),
        masking,
        _output_of(workflow),
        undos,
        bool(cleanup or undos),
        workflow.function,
    )


class Plans:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._plans: dict[int, Plan] = {}
        self._workflows: dict[int, Steps] = {}

    async def load(self, version_ids: Collection[int]) -> dict[int, Plan]:
        """A mapping that has at least these. One that cannot be read is not kept, and so is tried again."""
        if len(self._plans) > _MOST_PLANS or len(self._workflows) > _MOST_WORKFLOWS:
            self._plans, self._workflows = {}, {}
        if not (missing := [version_id for version_id in version_ids if version_id not in self._plans]):
            return self._plans
        versions = await runnable_versions(self._database, missing)
        uncompiled = list({version.workflow_version_id for version in versions} - self._workflows.keys())
        specs = dict(await workflow_versions(self._database, uncompiled)) if uncompiled else {}
        unreadable: dict[int, Plan] = {}
        for version in versions:
            try:
                self._plans[version.id] = self._plan_of(version, specs)
            except UnreadableDefinition as error:
                unreadable[version.id] = Plan(version.name, Trigger(workflow=""), _NO_STEPS, UTC, 0.0, str(error))
        return {version_id: unreadable.get(version_id) or self._plans[version_id] for version_id in version_ids}

    def _plan_of(self, version: RunnableVersion, workflow_specs: dict[int, str]) -> Plan:
        with reading_definition(f"the trigger {version.name!r}"):
            trigger, defaults = decode_trigger(version.spec), decode_defaults(version.context)
            buffer = parse_duration(trigger.maintenance_buffer or defaults.maintenance_buffer)
            zone = parse_zone(trigger.timezone(defaults.timezone))
        if (workflow_id := version.workflow_version_id) not in self._workflows:
            with reading_definition(f"the workflow {trigger.workflow!r}"):
                self._workflows[workflow_id] = _compile(data.decode_as(workflow_specs[workflow_id], Workflow))
        return Plan(version.name, trigger, self._workflows[workflow_id], zone, buffer)
