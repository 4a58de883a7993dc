"""A run's steps, from its workflow and its journal."""

from datetime import UTC, datetime

import msgspec

from hairspring.definitions.workflows import Workflow
from hairspring.messages.api import Attempt, StepView
from hairspring.runs.journal import Entry
from hairspring.store.database import Database
from hairspring_services.gateway.views.paging import instant

Outline = list[tuple[str, str]]  # each step's id and kind


async def outlines(database: Database, workflow_version_ids: set[int]) -> dict[int, Outline]:
    query = "select id, spec from hairspring.workflow_versions where id = any($1)"
    return {
        row["id"]: [(step.id, step.kinds[0]) for step in msgspec.json.decode(row["spec"], type=Workflow).steps]
        for row in await database.fetch(query, list(workflow_version_ids))
    }


def step_views(outline: Outline, journal: list[Entry], is_running: bool) -> list[StepView]:
    steps = {step_id: StepView(step_id, kind, "pending", None, None, []) for step_id, kind in outline}
    for entry in journal:
        step = steps[entry.step]
        step.state = "waiting" if entry.due_at else entry.state
        step.output, step.error = entry.output, entry.error
        if step.attempts and step.attempts[-1].state == "waiting":  # the same attempt goes on after its sleep
            step.attempts.pop()
        if entry.state != "skipped":
            finished_at = None if entry.state == "waiting" else _at(entry.finished_at)
            step.attempts.append(
                Attempt(len(step.attempts) + 1, entry.state, _at(entry.started_at), finished_at, entry.error, entry.log)
            )
    if is_running and (
        current := next((step for step in steps.values() if step.state in ("pending", "waiting")), None)
    ):
        current.state = "running"
    return list(steps.values())


def _at(seconds: float) -> str:
    return instant(datetime.fromtimestamp(seconds, UTC))
