"""Previewing a draft: its problems, and what it would do."""

import asyncio

from msgspec.structs import replace

from hairspring_core import clock
from hairspring_core.definitions.problems import InvalidDefinitions, Problem
from hairspring_core.definitions.sources import Sources
from hairspring_core.gates.event import Event
from hairspring_core.messages.drafts import Preview, PreviewRequest
from hairspring_core.store.definitions.applying import stored_entries
from hairspring_core.store.schedules.reading import schedules_by_name
from hairspring_core.store.schedules.timings import Eras
from hairspring_services.gateway.applying.applier import Applier
from hairspring_services.gateway.drafts import entries
from hairspring_services.gateway.drafts.forecast import Forecast
from hairspring_services.gateway.subprocess_pool import Connections

_MOST_PROBLEMS = 1000


async def preview_draft(connections: Connections, wanted: PreviewRequest, event: Event | None) -> Preview:
    if wanted.yaml is None:
        return await _preview(connections, wanted, event)
    try:
        sources = await asyncio.to_thread(Sources, [("draft.yaml", wanted.yaml.encode())])
    except InvalidDefinitions as error:
        return Preview(None, error.problems[:_MOST_PROBLEMS])
    try:
        found = await _preview(
            connections, replace(wanted, draft=entries.from_yaml(sources, wanted.draft.replaces)), event
        )
    except InvalidDefinitions as error:
        found = Preview(None, error.problems)
    return replace(found, problems=sources.locate(found.problems).problems)


async def _preview(connections: Connections, wanted: PreviewRequest, event: Event | None) -> Preview:
    draft, key = wanted.draft, ("triggers", wanted.draft.name)
    stored = await stored_entries(connections.database, [draft.name])
    request = await asyncio.to_thread(entries.request_of, draft, stored)
    request.guard = None  # a conflict must not hide the other problems
    problems: list[Problem] = entries.conflicts(draft, stored)
    try:
        await Applier(connections.database, connections.bus).apply(request, dry_run=True)
    except InvalidDefinitions as error:
        problems += error.problems
    if draft.replaces is None:
        stored.pop(key, None)
    applied = [draft.name] if key in stored else []
    schedule = (await schedules_by_name(connections.database, Eras(connections.database), applied)).get(draft.name)

    def work_out() -> Preview:
        faulty = [problem.path[2:] for problem in problems if problem.path[:2] == key]
        forecast = Forecast(draft.name, request.checked.entries[key], faulty, stored)
        trial = forecast.trial(event) if event else None
        timeline = forecast.timeline(clock.now(), wanted.firings, schedule.cursor if schedule else None)
        inputs = forecast.inputs(event, trial.key if trial else None)
        return Preview(draft, problems[:_MOST_PROBLEMS], timeline, trial, inputs, entries.is_stale(draft, stored))

    return await asyncio.to_thread(work_out)
