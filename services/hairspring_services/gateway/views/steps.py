"""A run's steps, from its workflow and its journal."""

from typing import NamedTuple

from msgspec import DecodeError

from hairspring_core.definitions.graph import needs_of
from hairspring_core.definitions.workflows import Workflow
from hairspring_core.messages.api import Attempt, StepView
from hairspring_core.runs.journal import Added, Entry
from hairspring_core.runs.progress import Progress
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.reading import workflow_specs
from hairspring_core.values import data
from hairspring_services.gateway.views.paging import instant_at


class StepGraph(NamedTuple):
    steps: list[tuple[str, str, set[str], bool]]  # each one's id, kind and needs, and whether it is in `finally`
    may_fail: set[str]
    function: str | None = None


def _step_graph(workflow: Workflow) -> StepGraph:
    needs = needs_of([(step.id, step.needs) for step in workflow.steps]) | needs_of(
        [(step.id, None) for step in workflow.cleanup]
    )
    steps = [(step.id, step.kinds[0], needs[step.id], at[0] == "finally") for at, step in workflow.outer_steps]
    return StepGraph(steps, workflow.may_fail, workflow.function)


async def step_graphs(database: Database, workflow_version_ids: set[int]) -> dict[int, StepGraph | DecodeError]:
    """A workflow that cannot be decoded has its error in place of a graph."""
    graphs: dict[int, StepGraph | DecodeError] = {}
    for version_id, spec in (await workflow_specs(database, workflow_version_ids)).items():
        try:
            graphs[version_id] = _step_graph(data.decode_as(spec, Workflow))
        except DecodeError as error:
            graphs[version_id] = error
    return graphs


def step_views(graph: StepGraph, journal: list[Entry], is_running: bool) -> list[StepView]:
    progress = Progress(
        {step_id for step_id, _, _, is_cleanup in graph.steps if is_cleanup}, graph.may_fail, graph.function
    )
    steps = {
        step_id: StepView(step_id, kind, "pending", None, None, [], needs=sorted(needs), in_finally=is_cleanup)
        for step_id, kind, needs, is_cleanup in graph.steps
    }
    latest: dict[tuple[str, str | None], Attempt] = {}
    before_retry: dict[str, Entry] = {}  # what `finally` last did
    ended_before_halt: set[str] = set()
    ended_last: dict[tuple[object, ...], str] = {}  # of the added steps in each group, or in none
    for entry in journal:
        if entry.added:
            if progress.is_void(entry):
                continue
            if entry.step not in steps:
                steps[entry.step] = _added_view(
                    entry.step, entry.added, graph, ended_last.get(tuple(entry.added.within))
                )
        if entry.state == "retry":
            ended_before_halt.clear()
            for step in steps.values():
                if (
                    (step.in_finally or step.undoes)
                    and (result := progress.of(step.id).whole.result)
                    and result.state != "skipped"
                ):
                    before_retry[step.id] = result
                    if attempt := latest.get((step.id, None)):
                        attempt.output = result.output
        progress.absorb(entry)
        if entry.state in ("succeeded", "failed", "stopped", "waiting", "repeating", "suspended"):
            step = steps[entry.step]
            known = progress.of(entry.step)
            only_sums_up = entry.item is None and not entry.log and (known.finished or known.stored)
            if not only_sums_up:
                latest[entry.step, entry.item] = _note_attempt(step, entry, latest.get((entry.step, entry.item)))
            step.error = entry.error
            if known.added and known.whole.result:
                ended_last[tuple(known.added.within)] = entry.step
        if entry.step and not (progress.halt or progress.failure):
            ended_before_halt.add(entry.step)
    for step in steps.values():
        known = progress.of(step.id)
        step.records = known.stored.output if known.stored else None
        units, result = [known.whole, *known.open.values()], known.whole.result
        if (result and result.state == "skipped") or (step.undoes and not result and not progress.undoing):
            result = before_retry.get(step.id, result)
        if result:
            step.state, step.output, step.error = result.state, result.output, result.error  # type: ignore[assignment]
        elif any(unit.pause and not unit.answer for unit in units) or (
            not is_running and (known.open or known.finished or known.stored)
        ):
            step.state = "waiting"
    if is_running:
        _mark_running(list(steps.values()), progress, ended_before_halt)
    return list(steps.values())


def _added_view(step_id: str, added: Added, graph: StepGraph, ended_last: str | None) -> StepView:
    within = graph.function if added.call else added.within[-1][0] if added.within else None
    in_finally = any(
        added.within and name == added.within[0][0] and is_cleanup for name, _, _, is_cleanup in graph.steps
    )
    needs = [before] if (before := ended_last or within) else []
    return StepView(step_id, added.kind, "pending", None, None, [], None, needs, in_finally, within, added.undoes)


def _mark_running(steps: list[StepView], progress: Progress, ended_before_halt: set[str]) -> None:
    """A call is recorded only when it ends. After a failure or a stop, only those that had begun go on."""
    ended = {step.id for step in steps if progress.of(step.id).whole.result}
    cleaning = progress.cleaning or all(step.id in ended for step in steps if not step.in_finally)
    if not cleaning and (progress.halt or progress.failure):
        ended &= ended_before_halt - {progress.failure and progress.failure.step}
    for step in steps:
        if (
            step.state == "pending"
            and not (step.within or step.undoes)
            and ended.issuperset(step.needs)
            and step.in_finally == cleaning
        ):
            step.state = "running"


def _note_attempt(step: StepView, entry: Entry, last: Attempt | None) -> Attempt:
    if last and last.state == "waiting":  # the same attempt goes on after its sleep
        attempt = last
    else:
        attempt = Attempt(
            last.number + 1 if last else 1, entry.item, "", instant_at(entry.started_at), None, None, None
        )
        step.attempts.append(attempt)
    attempt.state, attempt.error, attempt.log = (
        "succeeded" if entry.state in ("repeating", "suspended") else entry.state,
        entry.error,
        entry.log,
    )
    attempt.child_run_id = str(entry.child) if entry.child else None
    attempt.finished_at = None if entry.state == "waiting" else instant_at(entry.finished_at)
    return attempt
