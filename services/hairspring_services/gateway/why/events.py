"""Why an event did or did not fire each trigger: the stateless gates, tried again, and then what was recorded."""

from collections import Counter
from typing import get_args

from msgspec.structs import replace

from hairspring_core.messages.answers import EventAnswer, Outcome, Verdict
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.applying import absent_triggers
from hairspring_core.store.definitions.history import revision_of
from hairspring_core.store.definitions.horizon import is_behind_horizon
from hairspring_core.values import data
from hairspring_services.gateway.retained_events import view_of
from hairspring_services.gateway.time_slices import TimeSlice
from hairspring_services.gateway.trigger_versions import Versions
from hairspring_services.gateway.why import event_effects
from hairspring_services.gateway.why.event_search import Found
from hairspring_services.gateway.why.recorded_outcomes import RecordedOutcomes
from hairspring_services.gateway.why.runs import add_reasons
from hairspring_services.gateway.why.stateless_gates import StatelessGates

_SHOWN_BYTES = 256 * 1024
_FOUND_LENGTH = 500
_ORDER = {outcome: rank for rank, outcome in enumerate(get_args(Outcome))}


async def explain(database: Database, versions: Versions, found: Found, trigger: str | None, most: int) -> EventAnswer:
    retained, time_slice = found.retained, TimeSlice()
    revision = retained.revision
    if revision is None:
        assert found.message
        revision = await revision_of(database, found.message.stream, found.message.sequence, found.message.time)
    at_revision = await versions.at(revision, trigger)
    if await is_behind_horizon(database, revision, retained.event.arrived_at):
        summary = "It is older than settings.retention.events, so the definitions that it met are no longer kept."
        return EventAnswer(summary, view_of(retained, found.message, _SHOWN_BYTES), {}, [], [])
    gates = StatelessGates(retained, at_revision)
    checks = []
    for check in gates.checks():
        checks.append(check)
        if time_slice.is_over:
            await time_slice.yield_if_over()
    # Progress is read first: whatever it has passed was recorded in the same commit.
    is_evaluated, replaying = await event_effects.progress(database, found)
    open_checks = []
    for check in checks:
        if check.verdict.outcome != "pending":
            continue
        if check.version.trigger_id in replaying:
            check.close("pending", "it is catching up on earlier events, and has not finished")
        elif is_evaluated or check.is_replay:
            open_checks.append(check)
        else:
            check.close("pending", "the evaluator has not reached this event yet")
    if open_checks:
        await RecordedOutcomes(database, found, gates).resolve(open_checks)
    await time_slice.yield_if_over()
    verdicts = sorted([*(check.verdict for check in checks), *gates.unreadable()], key=_rank)
    outcomes = dict(Counter(verdict.outcome for verdict in verdicts))
    await add_reasons(database, [run for verdict in verdicts[:most] for run in verdict.runs])
    summary = _summary(verdicts, retained.event.topic or "", trigger)
    if trigger and not verdicts and await absent_triggers(database, [trigger]):
        summary = f"There is no trigger {trigger!r}."
    return EventAnswer(
        summary,
        view_of(retained, found.message, _SHOWN_BYTES),
        outcomes,
        [_abridged(verdict) for verdict in verdicts[:most]],
        [] if verdicts or trigger else gates.near_topics(),
    )


def _rank(verdict: Verdict) -> tuple[int, int, str]:
    """The nearest misses come first."""
    return _ORDER[verdict.outcome], sum(test.is_to_blame for test in verdict.tests), verdict.trigger


def _abridged(verdict: Verdict) -> Verdict:
    for index, test in enumerate(verdict.tests):
        if len(text := data.as_text(test.found)) > _FOUND_LENGTH:
            verdict.tests[index] = replace(test, found=data.excerpt(text, _FOUND_LENGTH))
    return verdict


def _summary(verdicts: list[Verdict], topic: str, trigger: str | None) -> str:
    if not verdicts:
        return f"{trigger} did not listen to {topic}." if trigger else f"No trigger listens to {topic}."
    first, names = verdicts[0], {verdict.trigger for verdict in verdicts}
    fired = sum(verdict.outcome == "fired" for verdict in verdicts)
    if fired:
        which = first.trigger if fired == 1 else f"{fired:,} triggers"
        return f"It fired {which}{f', of {len(names):,} on its topic' if len(names) > fired else ''}."
    yet = " yet" if first.outcome in ("held", "pending") else ""
    opening = "No run of it was found" if first.outcome == "unknown" else f"It has fired nothing{yet}"
    if len(names) == 1:
        return f"{opening}. For {first.trigger}, {first.detail}."
    return f"{opening}. Of {len(names):,} triggers on its topic it got furthest with {first.trigger}: {first.detail}."
