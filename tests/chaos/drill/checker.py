"""Holds the evidence to the guarantees. Pure, and it shares no code with the product.

Each check yields its violations in words. The sender knows only that an event arrived between its setting out and its
receipt, so a check on order or silence accuses only where every time within those bounds would.
"""

import math
from collections import Counter, defaultdict
from itertools import pairwise

from chaos.drill.workload import CALLERS, CAP, CHAINS, LISTENERS, RATE, SCHEDULES, SILENCE, STEADY, THROTTLED

RESUME_SECONDS = 15


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def owed_since(event, wipe):
    """When the event was first accepted for good; infinity if it never was."""

    def was_wiped(receipt):
        return wipe and receipt.route == "nats" and receipt.at < wipe.at and receipt.sequence > wipe.evaluated

    return min((receipt.at for receipt in event.receipts if not was_wiped(receipt)), default=math.inf)


def matching(event):
    return [name for name in LISTENERS[event.topic] if name != "even" or (event.data or {}).get("even")]


def one_run_an_event(seen):
    """An event that was sent and not accepted may have arrived all the same: it has all of its runs, or none."""
    listeners = [name for names in LISTENERS.values() for name in names]
    fired = grouped(seen.runs_of(*listeners), lambda run: run.event_id)
    for id in fired.keys() - seen.events.keys():
        yield f"{id} was never sent, and has a run"
    for event in seen.events.values():
        triggers = sorted(run.trigger for run in fired.get(event.id, ()))
        if triggers != sorted(matching(event)) and (triggers or owed_since(event, seen.wipe) < math.inf):
            yield f"{event.id} matches {matching(event)}, and has runs of {triggers}"


def runs_end_as_they_should(seen):
    for run in seen.runs:
        event = seen.events.get(run.event_id)
        is_spoilt = run.trigger == "ordered" and event and event.data is None  # it has no key
        if run.state != ("failed" if run.trigger == "doomed" or is_spoilt else "succeeded"):
            yield f"run {run.id} of {run.trigger}, for {run.event_id}, is {run.state}"
        for step, times in run.successes.items():
            if times > 1:
                yield f"step {step} of run {run.id} is recorded as done {times} times"


def _one_each(trigger, causes, effects):
    causes, effects = Counter(causes), Counter(effects)
    for cause in (causes - effects) + (effects - causes):
        yield f"{trigger} has {effects[cause]} runs for {cause}, and should have {causes[cause]}"


def one_run_a_link(seen):
    for first, second in CHAINS:
        origins = (run.key or run.event_id for run in seen.runs_of(first))
        yield from _one_each(second, origins, (run.key for run in seen.runs_of(second)))
    followed = (run.event_id for run in seen.runs_of("follower"))
    yield from _one_each("follower", (run.id for run in seen.runs_of("job")), followed)


def every_firing_accounted_for(seen):
    for trigger, missed in zip(SCHEDULES, (0, seen.missed), strict=True):
        offsets = [run.scheduled_for - seen.schedules_began for run in seen.runs_of(trigger)]
        due = range(int(max([seen.load_ended - seen.schedules_began, *offsets])) + 1)
        if len(set(offsets)) < len(offsets) or not set(offsets) <= set(due):
            yield f"{trigger} fired twice for one time, or for a time that is not in its schedule"
        if len(offsets) + missed != len(due):
            yield f"{trigger} had {len(due)} firings due, and has {len(offsets)} runs and {missed} counted as missed"
        for run in seen.runs_of(trigger):
            if run.started_at and run.started_at < run.scheduled_for:
                yield f"run {run.id} of {trigger} started before its time"


def most_at_once(spans):
    most = now = 0
    for _, change in sorted(edge for start, end in spans for edge in ((start, 1), (end, -1))):
        most = max(most, now := now + change)
    return most


def _recorded_spans(runs):
    return [(run.started_at, run.finished_at or math.inf) for run in runs if run.started_at]


def _witnessed_spans(runs, calls):
    """From a run's first call to its first good answer. A later repeat may come from a runner that has lost the run."""
    spans = []
    for run in runs:
        if answers := [call.answered_at for call in calls[run.id] if call.answered_at]:
            spans.append((min(call.at for call in calls[run.id]), min(answers)))
    return spans


def busiest_second(seen):
    starts = [round(run.started_at * 1e6) for run in seen.runs_of("rated") if run.started_at]
    return most_at_once((start, start + 1e6) for start in starts)


def most_capped(seen):
    return most_at_once(_recorded_spans(seen.runs_of("capped")))


def limits_hold(seen):
    calls = grouped(seen.calls, lambda call: call.run)
    if (most := busiest_second(seen)) > RATE:
        yield f"{most} runs started in one second, under a limit of {RATE}"
    capped = [("capped", CAP, seen.runs_of("capped"))]
    capped += [(f"key {key}", 1, runs) for key, runs in grouped(seen.runs_of("ordered"), lambda run: run.key).items()]
    for name, cap, runs in capped:
        for source, spans in (("record", _recorded_spans(runs)), ("target", _witnessed_spans(runs, calls))):
            if (most := most_at_once(spans)) > cap:
                yield f"by the {source}, {name} had {most} runs at once, under a cap of {cap}"
    for run in seen.runs:  # or the recorded starts would prove nothing
        if any(call.at < (run.started_at or math.inf) for call in calls[run.id]):
            yield f"run {run.id} of {run.trigger} called out before its recorded start"


def keys_keep_order(seen):
    started = [run for run in seen.runs_of("ordered") if run.started_at and run.event_id in seen.events]
    for key, runs in grouped(started, lambda run: run.key).items():
        newest = None  # of the events whose runs have started, the one that set out last
        for run in sorted(runs, key=lambda run: run.started_at):
            event = seen.events[run.event_id]
            if newest and owed_since(event, seen.wipe) < newest.sent_at:
                yield f"under key {key}, {newest.id} ran before {event.id}, which was accepted before it was sent"
            newest = max(newest or event, event, key=lambda event: event.sent_at)


def _attempts(seen):
    return grouped(sorted(seen.calls, key=lambda call: call.at), lambda call: (call.run, call.record))


def idempotency_keys_are_stable(seen):
    for (run, _), calls in _attempts(seen).items():
        if len(keys := {call.key for call in calls}) > 1:
            yield f"a step of run {run} came with {len(keys)} idempotency keys"
    for key, calls in grouped(seen.calls, lambda call: call.key).items():
        if not key or len({(call.run, call.record) for call in calls}) > 1:
            yield f"the idempotency key {key!r} is not one step's own"


def steps_really_ran(seen):
    answered = {call.run for call in seen.calls if call.answered_at}
    for run in seen.runs_of(*CALLERS, "function"):
        if run.state == "succeeded" and run.id not in answered:
            yield f"run {run.id} of {run.trigger} succeeded, and no call of it was answered"
    for id in {call.run for call in seen.calls} - {run.id for run in seen.runs}:
        yield f"a call came from run {id}, which does not exist"


def gentle_faults_repeat_no_step(seen):
    repeated = [calls for calls in _attempts(seen).values() if len(calls) > 1]
    for fault, following in pairwise([*seen.faults, None]):
        for first, second, *_ in repeated if fault.is_gentle else ():
            if fault.began <= first.at and (following is None or second.at < following.began):
                yield f"a step of run {first.run} was repeated under {fault.name}"


def crashes_use_no_retry(seen):
    """An attempt that counts as failed must have reached the target or a worker, as must the one that succeeded."""
    calls = Counter(call.run for call in seen.calls)
    cuts = [fault for fault in seen.faults if fault.cuts_off]
    for run in seen.runs_of(*CALLERS):
        is_short = run.state == "succeeded" and run.failures >= max(calls[run.id], 1)
        if is_short and not any(run.started_at < fault.ended and fault.began < run.finished_at for fault in cuts):
            yield f"run {run.id} of {run.trigger} used {run.failures} retries, and made {calls[run.id]} calls"


def silences_are_true(seen):
    arrived = {run.event_id: run.created_at for run in seen.runs_of("beat") if run.event_id in seen.events}
    fired = Counter(run.event_id for run in seen.runs_of("silent"))  # each names the last beat before the silence
    for id, times in fired.items():
        if times > 1 or id not in arrived:
            yield f"silence fired {times} times after {id}, a beat that came {int(id in arrived)} times"
    for device, beats in grouped((seen.events[id] for id in arrived), lambda beat: beat.data["key"]).items():
        bounds = {beat.id: (beat.sent_at, min(arrived[beat.id], owed_since(beat, seen.wipe))) for beat in beats}
        for id, (earliest, latest) in bounds.items():
            others = (span for other, span in bounds.items() if other != id)
            if fired[id] and any(latest < start and end < earliest + SILENCE for start, end in others):
                yield f"{device} was called silent after {id}, though its next beat was accepted in time"
            if not fired[id] and not any(earliest <= end and start <= latest + SILENCE for start, end in others):
                yield f"{device} fell silent after {id}, and nothing fired"


def a_signal_releases_one_run(seen):
    """Each is sent while its own run waits alone, so one that was counted twice would release the next run early."""
    for run in seen.runs_of("gated"):
        if run.started_at and run.started_at < seen.signals.get(run.event_id, math.inf):
            yield f"run {run.id} started before its signal was sent"


def records_are_fulfilled_once(seen):
    events = [seen.events[run.event_id] for run in seen.runs_of("campaign") if run.event_id in seen.events]
    selected = {record for event in events for record in event.data["records"]}
    reached = Counter(record for record, _ in {(call.record, call.key) for call in seen.calls if call.record})
    stored = Counter(seen.fulfilled)
    for record in selected | reached.keys() | stored.keys():
        if not reached[record] == stored[record] == (record in selected):
            yield f"record {record} was sent under {reached[record]} keys, and is stored as fulfilled {stored[record]} times"


def failures_told(seen):
    return sum({body["delivery_id"]: body["count"] for body in seen.alerts}.values())


def every_failure_is_told_once(seen):
    for id, bodies in grouped(seen.alerts, lambda body: body["delivery_id"]).items():
        if any(body != bodies[0] for body in bodies):
            yield f"delivery {id} changed between attempts"
    if (told := failures_told(seen)) != (failed := len(seen.runs_of("doomed"))):
        yield f"{failed} runs failed, and the alerts count {told}"


def only_real_loss_is_reported(seen):
    if bool(seen.wipe) != ("events_lost" in seen.incidents):
        yield "the stream was wiped with no events_lost" if seen.wipe else "events_lost was raised with nothing wiped"
    for kind in set(seen.incidents) - {"events_lost", "trigger_overdue", "stalled", "run_held", *seen.due_incidents}:
        yield f"the incident {kind} was raised"
    if "run_held" in seen.incidents and "definition_unreadable" not in seen.due_incidents:
        yield "a run was held, with no later version about"
    for kind in set(seen.due_incidents) - set(seen.incidents):
        yield f"the incident {kind} was not raised"


def nothing_else_went_wrong(seen):
    yield from seen.mishaps


def resumption(fault, runs, seen):
    """How long after the fault's end work had resumed, and what was last; infinity if it has not.

    Every run that had started must have finished, and every trigger must have finished a new one: for an event sent
    after the fault, unless its limits make that wait its turn. And an alert must have been delivered.
    """

    def is_new(run):
        event = None if run.trigger in THROTTLED else seen.events.get(run.event_id)
        return (event.sent_at if event else run.started_at or 0) >= fault.ended

    times = dict.fromkeys((f"a new run of {trigger}" for trigger in STEADY), math.inf)
    times["an alert"] = min((at for at in seen.alerted_at if at >= fault.ended), default=math.inf)
    for run in runs:
        finished_at, name = run.finished_at or math.inf, f"a new run of {run.trigger}"
        if run.started_at and run.started_at < fault.ended < finished_at:
            times[f"run {run.id} of {run.trigger}"] = finished_at
        elif name in times and is_new(run):
            times[name] = min(times[name], finished_at)
    last = max(times, key=times.get)
    return times[last] - fault.ended, last


def work_resumes(seen, within=RESUME_SECONDS):
    for fault in seen.faults:
        seconds, last = resumption(fault, seen.runs, seen)
        if seconds == math.inf:
            yield f"after {fault.name}, {last} never finished"
        elif seconds > within:
            yield f"after {fault.name}, {last} took {seconds:.1f} s, at a load average of {fault.load_average:.1f}"


CHECKS = (
    one_run_an_event,
    runs_end_as_they_should,
    one_run_a_link,
    every_firing_accounted_for,
    limits_hold,
    keys_keep_order,
    idempotency_keys_are_stable,
    steps_really_ran,
    gentle_faults_repeat_no_step,
    crashes_use_no_retry,
    silences_are_true,
    a_signal_releases_one_run,
    records_are_fulfilled_once,
    every_failure_is_told_once,
    only_real_loss_is_reported,
    nothing_else_went_wrong,
)


def violations(seen, resume_within=RESUME_SECONDS):
    """By the name of the check, for those that found any."""
    found = {check.__name__: list(check(seen)) for check in CHECKS}
    found[work_resumes.__name__] = list(work_resumes(seen, resume_within))
    return {name: sentences for name, sentences in found.items() if sentences}
