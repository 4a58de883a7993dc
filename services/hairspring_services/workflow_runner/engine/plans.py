"""Workflows, compiled. A version never changes, so nothing here is ever out of date."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import tzinfo

import msgspec

from hairspring_core.conditions.condition import compile_if
from hairspring_core.definitions.graph import needs_of
from hairspring_core.definitions.limits import Retry
from hairspring_core.definitions.records import RecordsFrom
from hairspring_core.definitions.triggers import Trigger
from hairspring_core.definitions.workflows import Step, Workflow
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.specs import decode_defaults, decode_trigger
from hairspring_core.templates import Renderer, compile_template, compile_value
from hairspring_core.values.times import parse_duration, parse_zone
from hairspring_services.workflow_runner.records.base import RecordSource
from hairspring_services.workflow_runner.records.queue import QueueRecords
from hairspring_services.workflow_runner.steps import EXECUTORS
from hairspring_services.workflow_runner.steps.base import Executor

_MOST_PLANS = 200_000
_MOST_WORKFLOWS = 5_000


@dataclass(frozen=True, slots=True)
class ForEach:
    records: Renderer | RecordSource | RecordsFrom
    wanted: Renderer | None  # an `if` that looks at the record
    parallel: int
    rates: list[tuple[int, float]]  # so many starts in so many seconds


@dataclass(frozen=True, slots=True)
class PlannedStep:
    id: str
    place: int  # in its section
    kind: str
    executor: Executor
    needs: set[str]
    wanted: Renderer | None
    timeout: float | None
    retry: Retry | None
    repeat: tuple[Renderer, float] | None
    for_each: ForEach | None
    channel: str | None
    selects: bool  # it is an audience step


@dataclass(frozen=True, slots=True)
class Steps:
    main: list[PlannedStep]
    cleanup: list[PlannedStep]
    cleanup_ids: set[str]
    may_fail: set[str]
    is_graph: bool
    dependants: dict[str, list[PlannedStep]]  # of each main step: those that need it
    stores_records: bool


@dataclass(frozen=True, slots=True)
class Plan:
    name: str
    trigger: Trigger
    steps: Steps
    zone: tzinfo
    buffer: float


def _source_of(spec: object) -> Renderer | RecordSource | RecordsFrom:
    if isinstance(spec, RecordsFrom):
        return QueueRecords(spec.queue) if spec.queue else spec
    return compile_value(spec)


def _compile_step(step: Step, place: int, needs: set[str]) -> PlannedStep:
    [kind] = step.kinds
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
        place=place,
        kind=kind,
        executor=executor,
        needs=needs,
        wanted=wanted,
        timeout=parse_duration(step.timeout) if step.timeout else executor.default_timeout,
        retry=step.retry,
        repeat=(compile_if(step.repeat.until), parse_duration(step.repeat.every)) if step.repeat else None,
        for_each=for_each,
        channel=step.channel,
        selects=kind == "audience",
    )


def _compile(workflow: Workflow) -> Steps:
    def section(steps: list[Step]) -> list[PlannedStep]:
        needs = needs_of([(step.id, step.needs) for step in steps])
        return [_compile_step(step, place, needs[step.id]) for place, step in enumerate(steps)]

    is_graph = any(step.needs is not None for step in workflow.steps)
    main = section(workflow.steps)
    dependants: dict[str, list[PlannedStep]] = {step.id: [] for step in main}
    for planned in main:
        for name in planned.needs:
            dependants[name].append(planned)
    return Steps(
        main,
        section(workflow.cleanup),
        {step.id for step in workflow.cleanup},
        workflow.may_fail,
        is_graph,
        dependants,
        any(step.stored_records for _, step in workflow.placed_steps),
    )


class Plans:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._plans: dict[int, Plan] = {}
        self._workflows: dict[int, Steps] = {}

    async def load(self, version_ids: Collection[int]) -> dict[int, Plan]:
        """A mapping that has at least these."""
        if len(self._plans) > _MOST_PLANS or len(self._workflows) > _MOST_WORKFLOWS:
            self._plans, self._workflows = {}, {}
        if missing := [version_id for version_id in version_ids if version_id not in self._plans]:
            rows = await self._database.fetch(
                """select v.id, t.name, v.spec, v.context, v.workflow_version_id
                   from hairspring.trigger_versions v join hairspring.triggers t on t.id = v.trigger_id
                   where v.id = any($1)""",
                missing,
            )
            await self._load_workflows({row["workflow_version_id"] for row in rows} - self._workflows.keys())
            for row in rows:
                trigger, defaults = decode_trigger(row["spec"]), decode_defaults(row["context"])
                buffer = parse_duration(trigger.maintenance_buffer or defaults.maintenance_buffer)
                steps = self._workflows[row["workflow_version_id"]]
                zone = parse_zone(trigger.timezone(defaults.timezone))
                self._plans[row["id"]] = Plan(row["name"], trigger, steps, zone, buffer)
        return self._plans

    async def _load_workflows(self, ids: set[int]) -> None:
        if ids:
            query = "select id, spec from hairspring.workflow_versions where id = any($1)"
            for row in await self._database.fetch(query, list(ids)):
                self._workflows[row["id"]] = _compile(msgspec.json.decode(row["spec"], type=Workflow))
