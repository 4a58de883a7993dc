"""Runs whose `finally` may have undone the steps that a retry would build on."""

from msgspec import DecodeError

from hairspring_core.runs.journal import Entry, decode_journal
from hairspring_core.store.database import Database
from hairspring_core.store.runs.retrying import cleaned_up_runs
from hairspring_services.gateway.views.steps import StepGraph, step_graphs

# The other kinds only tell somebody, or wait.
_ACTING = ("http", "sql", "task", "publish", "enqueue", "call", "steps")


async def undone(database: Database, ids: list[int]) -> dict[int, str]:
    """Each with the reason to refuse its retry."""
    reasons = {}
    while ids and (rows := await cleaned_up_runs(database, ids)):
        graphs = await step_graphs(database, {row.workflow_version_id for row in rows})
        for row in rows:
            graph = graphs[row.workflow_version_id]
            try:
                if not isinstance(graph, DecodeError) and (reason := _reason(graph, decode_journal(row.journal))):
                    reasons[row.id] = reason
            except DecodeError:
                reasons[row.id] = "its journal cannot be read"
        ids = [run_id for run_id in ids if run_id > rows[-1].id]
    return reasons


def _reason(graph: StepGraph, journal: list[Entry]) -> str | None:
    is_cleanup = {step_id: in_finally for step_id, kind, _, in_finally in graph.steps if kind in _ACTING}
    done = cleaned = None
    for entry in journal:
        if entry.state == "retry":
            cleaned = None  # that was confirmed
        elif is_cleanup.get(entry.step) and entry.state != "skipped":
            cleaned = cleaned or entry.step  # even a call that failed may have taken effect
        elif entry.step in is_cleanup and entry.state in ("succeeded", "tally"):
            done = done or entry.step
    if not (done and cleaned):
        return None
    return (
        f"its `finally` step {cleaned!r} has run, and may have undone {done!r}, which a retry does not repeat. "
        "Fire it anew, or retry with force to go on all the same"
    )
