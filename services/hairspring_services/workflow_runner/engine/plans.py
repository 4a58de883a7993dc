"""Workflows, compiled. A version never changes, so nothing here is ever out of date."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

import msgspec

from hairspring.conditions.condition import compile_if
from hairspring.definitions.limits import Retry
from hairspring.definitions.settings import Defaults
from hairspring.definitions.triggers import Trigger
from hairspring.definitions.workflows import Step, Workflow
from hairspring.store.database import Database
from hairspring.templates import Renderer, compile_value
from hairspring.values.times import parse_duration, parse_zone
from hairspring_services.workflow_runner.steps import EXECUTORS
from hairspring_services.workflow_runner.steps.base import Executor

_MOST_PLANS = 200_000
_MOST_WORKFLOWS = 5_000
_decode_trigger = msgspec.json.Decoder(Trigger).decode
_decode_defaults = msgspec.json.Decoder(Defaults).decode


@dataclass(frozen=True, slots=True)
class PlannedStep:
    id: str
    executor: Executor
    wanted: Renderer
    timeout: float | None
    retry: Retry | None


@dataclass(frozen=True, slots=True)
class Plan:
    trigger: str
    steps: list[PlannedStep]
    retry: Retry | None
    zone: tzinfo
    buffer: float


def _compile(step: Step) -> PlannedStep:
    [kind] = step.kinds
    wanted = compile_if(step.condition) if isinstance(step.condition, str) else compile_value(step.condition)
    timeout = parse_duration(step.timeout) if step.timeout else None
    return PlannedStep(step.id, EXECUTORS[kind](getattr(step, kind)), wanted, timeout, step.retry)


class Plans:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._plans: dict[int, Plan] = {}
        self._workflows: dict[int, list[PlannedStep]] = {}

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
                trigger, defaults = _decode_trigger(row["spec"]), _decode_defaults(row["context"])
                buffer = parse_duration(trigger.maintenance_buffer or defaults.maintenance_buffer)
                steps = self._workflows[row["workflow_version_id"]]
                self._plans[row["id"]] = Plan(row["name"], steps, trigger.retry, parse_zone(defaults.timezone), buffer)
        return self._plans

    async def _load_workflows(self, ids: set[Any]) -> None:
        if ids:
            query = "select id, spec from hairspring.workflow_versions where id = any($1)"
            for row in await self._database.fetch(query, list(ids)):
                self._workflows[row["id"]] = list(map(_compile, msgspec.json.decode(row["spec"], type=Workflow).steps))
