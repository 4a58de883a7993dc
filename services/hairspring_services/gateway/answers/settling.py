"""How an event that passed the stateless gates ended, from what its evaluation recorded."""

import time

from asyncpg import Record

from hairspring_core.gates.stateful import cancellation_reason
from hairspring_core.gates.windows import BatchGate, Gate, JoinGate, ThresholdGate, Window
from hairspring_core.messages.answers import Outcome
from hairspring_core.store.database import Database
from hairspring_core.values import topics
from hairspring_core.values.times import format_duration
from hairspring_services.gateway.answers import traces
from hairspring_services.gateway.answers.archive import moment
from hairspring_services.gateway.answers.finding import Found
from hairspring_services.gateway.answers.hearing import Case, Hearing, unmatched
from hairspring_services.gateway.answers.traces import Span, Traces

_MOST_RUNS = 20
_MOST_SEARCHES = 30  # of one trigger's runs each
_DROPS: dict[str, Outcome] = {
    "duplicate": "duplicate",
    "stale": "stale",
    "unchanged": "unchanged",
    "cancelled": "suppressed",
}
_PASSED_OVER = {
    "debounce": "a later event with its key took its place in the debounce, or cancelled it",
    "silence": "it armed the silence, and a later event with its key came in time",
    "batch": "its batch was cancelled, or its run is no longer stored",
    "threshold": "too few events with its key came in time to reach the threshold",
    "join": "the other topics of the join did not come in time, or a later event took its place",
}


class Settling:
    def __init__(self, database: Database, found: Found, hearing: Hearing) -> None:
        self._database, self._retained, self._event = database, found.retained, found.retained.event
        self._traces, self._reason = Traces(database, found.retained), cancellation_reason(hearing.cause.scope["event"])
        self._searches = 0

    async def settle(self, cases: list[Case]) -> None:
        held = await self._traces.holding([case.match.window for case in cases if case.match and case.match.window])
        for case in cases:
            if case.match and not case.match.cancels and (window := held.get(case.match.window or b"")):
                _hold(case, window, self._event.arrived_at, time.time())
        spans = await traces.evaluated_in(self._database, self._event.arrived_at)
        for span in spans:
            if cases := [case for case in cases if case.verdict.outcome == "pending"]:
                drops, runs = await self._traces.drops(span), await self._traces.runs(span)
                for case in cases:
                    _record(case, drops.get(case.version.trigger_id, []), runs.get(case.version.trigger_id, []))
        for case in cases:
            if case.verdict.outcome == "pending":
                await self._search(case, Span(spans[0].first, max(span.last for span in spans)))

    async def _search(self, case: Case, span: Span) -> None:
        """For what is not recorded at the time of the event itself."""
        match, version, gate = case.match, case.version, case.version.rule.gate
        if match and match.clause:
            case.close(
                "awaited", f"it was offered to this trigger's runs with the key {match.key!r}, which may wait for it"
            )
            return
        self._searches += 1
        is_unmatched = match and not (match.holds or match.error or match.cancels)
        if self._searches > _MOST_SEARCHES and not is_unmatched:
            case.close("unknown", "too many triggers took this event to look further; ask about this one alone")
            return
        if case.is_replay:
            span = Span(int((version.created_at - 1) * 1e6), 2**62)
            _record(
                case, (await self._traces.drops(Span(span.first, span.first + 10**11))).get(version.trigger_id, []), []
            )
        elif gate and match and match.window and not match.cancels:
            span = await self._traces.span_until(span.first, self._event.arrived_at + gate.holds_for)
        if case.verdict.outcome != "pending":
            return
        if is_unmatched:
            self._searches -= not case.is_replay
            case.close("unmatched", f"{unmatched(case.verdict)}; its version or on_change took note of it")
        elif match and match.cancels:
            rows = await self._traces.cancelled(version.trigger_id, match.key, self._reason, span.last)
            case.verdict.runs = list(map(traces.brief, rows[:_MOST_RUNS]))
            stopped = (
                f"it stopped {len(rows):,} {'run' if len(rows) == 1 else 'runs'}"
                if rows
                else "it found no unfinished run"
            )
            case.close(
                "cancelled", f"{stopped} with the key {match.key!r}{', and closed any open window' if gate else ''}"
            )
        else:
            await self._search_runs(case, span, gate)

    async def _search_runs(self, case: Case, span: Span, gate: Gate | None) -> None:
        match = case.match
        if not (case.is_replay or gate):  # evaluated out of its time, as from a user's stream that was away
            span = Span(span.first, 2**62)
        gathers = isinstance(gate, BatchGate | ThresholdGate | JoinGate)
        rows = await self._traces.runs_of(case.version.trigger_id, case.verdict.key, gathers, span)
        if rows:
            _record(case, [], rows)
        if case.verdict.outcome != "pending":
            return
        if match is None:
            case.close(
                "unknown", "its data was not retained, so its tests cannot be tried again; no run of it was found"
            )
        elif rows is not None and gate and match.window:
            case.close("passed_over", _PASSED_OVER[gate.kind])
        elif rows is None:
            case.close("unknown", "it passed its tests; its run, if any, is not among the trigger's next few thousand")
        else:
            case.close(
                "unknown", "it passed its tests, and its run is no longer stored: rolled back, or past retention"
            )


def _record(case: Case, drops: list[Record], runs: list[Record]) -> None:
    through = case.verdict.through
    for drop in drops:
        failed = {"cancel_failed": "cancel_on", "wait_failed": "wait_for"}.get(drop["reason"], "source")
        if drop["reason"] == "duplicate" or failed == through:
            case.close(_DROPS.get(drop["reason"], "error"), drop["detail"])
            return
    if runs and through == "source":
        case.verdict.runs = list(map(traces.brief, runs[:_MOST_RUNS]))
        case.close("fired", f"it made run {runs[0]['id']}" if len(runs) == 1 else f"it made {len(runs):,} runs")


def _hold(case: Case, window: Window, arrived_at: float, now: float) -> None:
    gate, events, due_at = case.version.rule.gate, window.events, window.due_at
    if isinstance(gate, ThresholdGate | JoinGate):  # these shed an old event only when the next one comes
        events, due_at = [held for held in events if held.at + gate.within > now], arrived_at + gate.within
        if due_at <= now:
            return
    count = len(events)
    case.verdict.until = until = moment(due_at)
    if isinstance(gate, BatchGate):
        if gate.wait is None:
            case.verdict.until = None
        when = "" if gate.wait is None else f", or at {until}"
        detail = f"its batch has {count:,} of {gate.size:,} events, and fires when it is full{when}"
    elif isinstance(gate, ThresholdGate):
        detail = (
            f"its threshold has {count:,} of the {gate.count:,} events needed within {format_duration(gate.within)}"
        )
    elif isinstance(gate, JoinGate):
        missing = [one for one in gate.patterns if not any(topics.matches(one, held.topic) for held in events)]
        detail = f"its join still needs {', '.join(missing)}, within {format_duration(gate.within)}"
    else:
        detail = f"its {window.kind} fires at {until}, unless another event with its key comes first"
    case.close("held", detail)
