"""Reporting the states of fulfilled records, and listing a run's records."""

from aiohttp import web

from hairspring_core.definitions.fields import check_name
from hairspring_core.gates.rule import as_key
from hairspring_core.messages.api import Page
from hairspring_core.messages.records import (
    MOST_REPORTS,
    RECORD_STATES,
    RecordView,
    Reported,
    StateReport,
    UnknownReport,
)
from hairspring_core.store.records.states import StateReportRow, store_states
from hairspring_core.values.data import excerpt, suggest
from hairspring_services.gateway.access.roles import FEED
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.routes.runs import run_id_of
from hairspring_services.gateway.views import records, runs
from hairspring_services.gateway.web import PAGING, Refusal, number, page_size, parameter, read_json

_REFUSALS_SHOWN = 100


async def report_states(gateway: Gateway, request: web.Request) -> Reported:
    """Notes that fulfilled records have reached states. Repeats and order make no difference."""
    reports = await read_json(request, list[StateReport])
    if len(reports) > MOST_REPORTS:
        raise Refusal(413, f"A request holds up to {MOST_REPORTS:,} reports, and this one has {len(reports):,}.")
    rows = [_row(index, report) for index, report in enumerate(reports)]
    stored, no_trigger, no_record = await store_states(gateway.database, rows)
    unknown = sorted([(ordinal - 1, False) for ordinal in no_trigger] + [(ordinal - 1, True) for ordinal in no_record])
    refusals = [UnknownReport(index, _why(rows[index], exists)) for index, exists in unknown[:_REFUSALS_SHOWN]]
    return Reported(stored, len(rows) - stored - len(unknown), len(unknown), refusals)


def _row(index: int, report: StateReport) -> StateReportRow:
    try:
        for field in ("trigger", "channel", "state"):
            check_name(getattr(report, field))
        field = "record"
        return StateReportRow(report.trigger, report.channel, as_key(report.record), report.state)
    except ValueError as error:
        raise Refusal(400, f"Nothing was stored. In the report at index {index}, {field}: {error}.") from None


def _why(row: StateReportRow, trigger_exists: bool) -> str:
    trigger, channel, record, _ = row
    if trigger_exists:
        return f"{trigger!r} has not fulfilled the record {excerpt(record)!r} in {channel!r}"
    return f"there is no trigger {trigger!r}"


async def list_records(gateway: Gateway, request: web.Request) -> Page[RecordView]:
    """What became of the records of the run's steps over an audience or a channel, in their order."""
    run_id, name, state = run_id_of(request), parameter(request, "step"), parameter(request, "state", RECORD_STATES)
    if (run := await runs.one(gateway.database, run_id)) is None:
        raise Refusal(404, "There is no such run.")
    if (steps := run.steps) is None:
        raise Refusal(503, f"The run's records cannot be listed: {run.reason}.")
    if name is None:
        steps = [step for step in steps if (step.kind == "audience") == (state == "selected")]
    elif name in (known := {step.id: step for step in steps}):
        steps = [known[name]]
    else:
        raise Refusal(404, f"The run has no step {excerpt(name)!r}{suggest(name, known) or '.'}")
    set_id, ordinal = cursor.partition("-")[::2] if (cursor := parameter(request, "cursor")) else (None, None)
    after = number(set_id, "cursor", 0), number(ordinal, "cursor", 0)
    return await records.page(gateway.database, run_id, steps, state, after, page_size(request))


_FILTERS = {"step": "Only this step's; for an audience step, those that it selected.", "state": ""}
ROUTES = [
    Route("POST", "/v1/records/states", report_states, Reported, list[StateReport], who=FEED),
    Route("GET", "/v1/runs/{id}/records", list_records, Page[RecordView], query=_FILTERS | PAGING),
]
