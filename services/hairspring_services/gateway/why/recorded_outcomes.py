"""How an event that passed the stateless gates ended, from what its evaluation recorded."""

from hairspring_core import clock
from hairspring_core.gates.stateful import cancellation_reason
from hairspring_core.gates.windows import BatchGate, Gate, JoinGate, ThresholdGate, Window
from hairspring_core.messages.answers import Outcome
from hairspring_core.store.database import Database
from hairspring_core.store.evaluation.reading import DropRow
from hairspring_core.store.runs.explaining import BriefRow
from hairspring_core.store.runs.searching import Span, cancelled_runs
from hairspring_core.values import topics
from hairspring_core.values.times import format_duration
from hairspring_services.gateway.views.paging import instant_at
from hairspring_services.gateway.why import event_effects
from hairspring_services.gateway.why.event_effects import EventEffects
from hairspring_services.gateway.why.event_search import Found
from hairspring_services.gateway.why.stateless_gates import StatelessGates, TriggerCheck, unmatched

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


class RecordedOutcomes:
    def __init__(self, database: Database, found: Found, gates: StatelessGates) -> None:
        self._database, self._retained, self._event = database, found.retained, found.retained.event
        self._effects, self._reason = (
            EventEffects(database, found.retained),
            cancellation_reason(gates.cause.scope["event"]),
        )
        self._searches = 0

    async def resolve(self, checks: list[TriggerCheck]) -> None:
        held = await self._effects.holding(
            [check.match.window for check in checks if check.match and check.match.window]
        )
        for check in checks:
            if check.match and not check.match.cancels and (window := held.get(check.match.window or b"")):
                _hold(check, window, self._event.arrived_at, clock.now())
        spans = await event_effects.evaluated_in(self._database, self._event.arrived_at)
        for span in spans:
            if checks := [check for check in checks if check.verdict.outcome == "pending"]:
                drops, runs = await self._effects.drops(span), await self._effects.runs(span)
                for check in checks:
                    _record(check, drops.get(check.version.trigger_id, []), runs.get(check.version.trigger_id, []))
        for check in checks:
            if check.verdict.outcome == "pending":
                await self._search(check, Span(spans[0].first, max(span.last for span in spans)))

    async def _search(self, check: TriggerCheck, span: Span) -> None:
        """For what is not recorded at the time of the event itself."""
        match, version, gate = check.match, check.version, check.version.rule.gate
        if match and match.clause:
            check.close(
                "awaited", f"it was offered to this trigger's runs with the key {match.key!r}, which may wait for it"
            )
            return
        self._searches += 1
        is_unmatched = match and not (match.holds or match.error or match.cancels)
        if self._searches > _MOST_SEARCHES and not is_unmatched:
            check.close("unknown", "too many triggers took this event to look further; ask about this one alone")
            return
        if check.is_replay:
            span = Span(int((version.created_at - 1) * 1e6), 2**62)
            _record(
                check,
                (await self._effects.drops(Span(span.first, span.first + 10**11))).get(version.trigger_id, []),
                [],
            )
        elif gate and match and match.window and not match.cancels:
            span = await self._effects.span_until(span.first, self._event.arrived_at + gate.holds_for)
        if check.verdict.outcome != "pending":
            return
        if is_unmatched:
            self._searches -= not check.is_replay
            check.close("unmatched", f"{unmatched(check.verdict)}; its version or on_change took note of it")
        elif match and match.cancels:
            rows = await cancelled_runs(
                self._database, trigger_id=version.trigger_id, key=match.key, reason=self._reason, through=span.last
            )
            check.verdict.runs = list(map(event_effects.brief, rows[:_MOST_RUNS]))
            stopped = (
                f"it stopped {len(rows):,} {'run' if len(rows) == 1 else 'runs'}"
                if rows
                else "it found no unfinished run"
            )
            check.close(
                "cancelled", f"{stopped} with the key {match.key!r}{', and closed any open window' if gate else ''}"
            )
        else:
            await self._search_runs(check, span, gate)

    async def _search_runs(self, check: TriggerCheck, span: Span, gate: Gate | None) -> None:
        match = check.match
        if not (check.is_replay or gate):  # evaluated out of its time, as from a user's stream that was away
            span = Span(span.first, 2**62)
        gathers = isinstance(gate, BatchGate | ThresholdGate | JoinGate)
        rows = await self._effects.runs_of(check.version.trigger_id, check.verdict.key, gathers, span)
        if rows:
            _record(check, [], rows)
        if check.verdict.outcome != "pending":
            return
        if match is None:
            check.close(
                "unknown", "its data was not retained, so its tests cannot be tried again; no run of it was found"
            )
        elif rows is not None and gate and match.window:
            check.close("passed_over", _PASSED_OVER[gate.kind])
        elif rows is None:
            check.close("unknown", "it passed its tests; its run, if any, is not among the trigger's next few thousand")
        else:
            check.close(
                "unknown", "it passed its tests, and its run is no longer stored: rolled back, or past retention"
            )


def _record(check: TriggerCheck, drops: list[DropRow], runs: list[BriefRow]) -> None:
    through = check.verdict.through
    for drop in drops:
        failed = {"cancel_failed": "cancel_on", "wait_failed": "wait_for"}.get(drop.reason, "source")
        if drop.reason == "duplicate" or failed == through:
            check.close(_DROPS.get(drop.reason, "error"), drop.detail)
            return
    if runs and through == "source":
        check.verdict.runs = list(map(event_effects.brief, runs[:_MOST_RUNS]))
        check.close("fired", f"it made run {runs[0].id}" if len(runs) == 1 else f"it made {len(runs):,} runs")


def _hold(check: TriggerCheck, window: Window, arrived_at: float, now: float) -> None:
    gate, events, due_at = check.version.rule.gate, window.events, window.due_at
    fires_anyway = isinstance(gate, JoinGate) and gate.fires_on_timeout
    if (
        isinstance(gate, ThresholdGate | JoinGate) and not fires_anyway
    ):  # these shed an old event only when the next one comes
        events, due_at = [held for held in events if held.at + gate.within > now], arrived_at + gate.within
        if due_at <= now:
            return
    count = len(events)
    check.verdict.until = until = instant_at(due_at)
    if isinstance(gate, BatchGate):
        if gate.wait is None:
            check.verdict.until = None
        when = "" if gate.wait is None else f", or at {until}"
        detail = f"its batch has {count:,} of {gate.size:,} events, and fires when it is full{when}"
    elif isinstance(gate, ThresholdGate):
        detail = (
            f"its threshold has {count:,} of the {gate.count:,} events needed within {format_duration(gate.within)}"
        )
    elif isinstance(gate, JoinGate):
        missing = [one for one in gate.patterns if not any(topics.matches(one, held.topic) for held in events)]
        detail = f"its join still needs {', '.join(missing)}, within {format_duration(gate.within)}"
        detail += f", and fires at {until} regardless" * fires_anyway
    else:
        detail = f"its {window.kind} fires at {until}, unless another event with its key comes first"
    check.close("held", detail)
