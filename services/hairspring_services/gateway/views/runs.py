"""Runs, live and finished alike."""

from msgspec import DecodeError

from hairspring_core.messages.api import Page, RunView
from hairspring_core.runs.firing import decode_firing
from hairspring_core.runs.journal import decode_journal, output_in
from hairspring_core.runs.states import state_of
from hairspring_core.store.database import Database
from hairspring_core.store.runs.reading import RunRow, large_event, newest_runs, run_by_id
from hairspring_core.values import data
from hairspring_services.gateway.unreadable import unreadable_note
from hairspring_services.gateway.views import reasons, records
from hairspring_services.gateway.views.paging import instant, paged
from hairspring_services.gateway.views.steps import StepGraph, step_graphs, step_views

_LISTED_BYTES = 32 * 1024


async def page(database: Database, trigger: str | None, state: str | None, before: int, size: int) -> Page[RunView]:
    rows = await newest_runs(
        database, trigger=trigger, state=state, before=before, most=size + 1, largest=_LISTED_BYTES
    )
    graphs = await step_graphs(database, {row.workflow_version_id for row in rows})
    return paged(rows, size, "id", lambda row: _view(row, graphs[row.workflow_version_id], with_events=False))


async def one(database: Database, run_id: int) -> RunView | None:
    """Its `steps` are None if they cannot be read, and its `reason` then says why."""
    row = await run_by_id(database, run_id)
    if row is None:
        return None
    graphs = await step_graphs(database, {row.workflow_version_id})
    run = _view(row, graphs[row.workflow_version_id], with_events=True)
    if row.body_id is not None and (body := await large_event(database, row.body_id)):
        run.event = data.decode(body)
    return run


def _view(row: RunRow, graph: StepGraph | DecodeError, *, with_events: bool) -> RunView:
    run = RunView(
        id=str(row.id),
        trigger=row.trigger,
        workflow=row.workflow,
        state=state_of(row.stage),
        reason=reasons.reason_of(row),
        mode=None,
        key=row.key,
        event_id=row.event_id,
        created_at=instant(row.created_at),
        started_at=instant(row.started_at) if row.started_at else None,
        finished_at=instant(row.finished_at) if row.finished_at else None,
        records=records.counts_of(row),
    )
    if row.firing is None or row.journal is None:
        return run
    try:
        firing = decode_firing(row.firing)
        run.mode, run.inputs, run.input_sources = firing.mode, firing.inputs, firing.sources
        run.scheduled_for, run.backfill = firing.scheduled_for, firing.backfill
        run.parent_run_id = str(firing.parent) if firing.parent else None
        run.output = output_in(row.journal) if row.stage == "succeeded" else None
        if with_events:
            run.event, run.events = firing.event, firing.events
        if isinstance(graph, DecodeError):
            _note_unreadable(run, f"the workflow {row.workflow!r}", graph)
        else:
            run.steps = step_views(graph, decode_journal(row.journal), row.stage == "running")
    except DecodeError as error:
        _note_unreadable(run, "the run's inputs or journal", error)
    return run


def _note_unreadable(run: RunView, what: str, error: DecodeError) -> None:
    note = f"its steps are not shown, since {unreadable_note(what, error)}"
    run.reason = f"{run.reason.rstrip('.')}; {note}" if run.reason else note
