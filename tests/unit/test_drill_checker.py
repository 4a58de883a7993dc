"""The chaos run's checker passes a faultless history, and fails each doctored copy of it for the right reason."""

import math
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from chaos.drill import checker
from chaos.drill.evidence import Call, Event, Evidence, Fault, Receipt, Run, Wipe
from chaos.drill.workload import CALLERS, CAP, LISTENERS, RATE, SCHEDULES


class History(Evidence):
    """A fault that ends at 1, and one event of each topic at 2."""

    def __init__(self):
        super().__init__(load_ended=2.5, faults=[Fault("a fault", 0.5, 1, False)], signals={"gated": 2.15})
        for topic in LISTENERS:
            self.send(topic, topic, 2)
        self.add("echo", "published", 3, key="job")
        self.add("echo-again", "published again", 4, key="job")
        self.add("call:child", "called", 2, key="function")
        self.add("follower", self.run("job").id, 3)
        self.add("silent", "beat", 4)
        for second in range(3):
            for trigger in SCHEDULES:
                self.add(trigger, None, second, scheduled_for=second)
        self.calls.append(Call(self.run("campaign").id, "r1", "key of r1", 2.3, 2.4))
        self.fulfilled.append("r1")
        self.alerted_at += [3, 4]
        self.alerts += [{"delivery_id": "d1", "count": 1}, {"delivery_id": "d1", "count": 1}]

    def send(self, id, topic, at, starts=None, route="http"):
        data = {"even": True, "key": "k", "records": ["r1"]}
        self.events[id] = Event(id, topic, data, at, 1, [Receipt(at + 0.05, route, 7)])
        for trigger in LISTENERS[topic]:
            self.add(trigger, id, at if starts is None else starts, key="k" if topic == "ordered" else None)

    def add(self, trigger, event_id, at, key=None, **more):
        id, state = f"run-{len(self.runs)}", "failed" if trigger == "doomed" else "succeeded"
        self.runs.append(Run(id, trigger, state, event_id, key, at + 0.1, at + 0.2, at + 0.5, **more))
        if trigger in (*CALLERS, "function"):
            self.calls.append(Call(id, None, f"key of {id}", at + 0.3, at + 0.4))

    def run(self, trigger, index=0):
        return self.runs_of(trigger)[index]

    def call(self, trigger, index=0):
        return next(call for call in self.calls if call.run == self.run(trigger, index).id)

    def lose(self, trigger, index=0):
        run = self.run(trigger, index)
        self.runs.remove(run)
        self.calls = [call for call in self.calls if call.run != run.id]

    def lose_event(self, route, evaluated):
        self.send("lost", "rated", 5, route=route)
        self.lose("rated", 1)
        self.wipe, self.incidents = Wipe(6, evaluated), ["events_lost"]

    def burst(self, topic, count, apart):
        for number in range(count):
            self.send(f"burst-{number}", topic, 5 + number * apart)

    def repeat(self, is_gentle, **changes):
        self.faults[0].is_gentle = is_gentle
        self.calls.append(replace(self.call("job"), at=2.45, **changes))

    def overtake(self, by):
        self.send("early", "ordered", 5, starts=8)
        self.send("late", "ordered", 5 + by, starts=7)

    def beat_again(self, at, silences):
        self.send("again", "beat", at)
        self.lose("silent")
        for id in silences:
            self.add("silent", id, at + 2)


def change(thing, **fields):
    vars(thing).update(fields)


BROKEN = {
    "one_run_an_event": {
        "lost": lambda seen: (seen.send("lost", "rated", 5), seen.lose("rated", 1)),
        "twice": lambda seen: seen.add("rated", "rated", 5),
        "never sent": lambda seen: seen.add("rated", "ghost", 5),
        "not matching": lambda seen: seen.events["job"].data.update(even=False),
        "wiped, but it came by HTTP": lambda seen: seen.lose_event("http", evaluated=0),
        "wiped, but it had been evaluated": lambda seen: seen.lose_event("nats", evaluated=7),
    },
    "runs_end_as_they_should": {
        "failed": lambda seen: change(seen.run("task"), state="failed"),
        "recorded twice": lambda seen: change(seen.run("task"), successes={"call": 2}),
    },
    "one_run_a_link": {
        "published twice": lambda seen: seen.add("echo-again", "published again", 5, key="job"),
        "another origin": lambda seen: change(seen.run("echo-again"), key="other"),
        "followed twice": lambda seen: seen.add("follower", seen.run("job").id, 5),
    },
    "every_firing_accounted_for": {
        "lost": lambda seen: seen.lose("every-firing", 1),
        "not counted": lambda seen: seen.lose("latest-firing", 1),
        "run and counted": lambda seen: change(seen, missed=1),
        "one for another": lambda seen: change(seen.run("every-firing", 1), scheduled_for=0),
        "stopped early": lambda seen: change(seen, load_ended=3.5),
        "ahead of time": lambda seen: change(seen.run("latest-firing", 2), started_at=1.9),
    },
    "limits_hold": {
        "rate": lambda seen: seen.burst("rated", RATE + 1, 0.09),
        "cap": lambda seen: seen.burst("capped", CAP + 1, 0.09),
        "key": lambda seen: seen.burst("ordered", 2, 0.2),
        "key, at the target only": lambda seen: (
            seen.burst("ordered", 2, 1),
            change(seen.call("ordered", 1), answered_at=7),
        ),
        "a start recorded late": lambda seen: change(seen.call("rated"), at=2.1),
    },
    "keys_keep_order": {"overtaken": lambda seen: seen.overtake(by=0.1)},
    "idempotency_keys_are_stable": {
        "changed": lambda seen: seen.repeat(False, key="another"),
        "shared": lambda seen: change(seen.call("job"), key=seen.call("task").key),
        "missing": lambda seen: change(seen.call("job"), key=""),
    },
    "steps_really_ran": {
        "unanswered": lambda seen: change(seen.call("task"), answered_at=None),
        "from no run": lambda seen: seen.calls.append(Call("ghost", None, "its key", 3)),
    },
    "gentle_faults_repeat_no_step": {"repeated": lambda seen: seen.repeat(True)},
    "crashes_use_no_retry": {"never handed over": lambda seen: change(seen.run("task"), failures=1)},
    "silences_are_true": {
        "false": lambda seen: seen.beat_again(3, ["beat", "again"]),
        "unnoticed": lambda seen: seen.beat_again(5, ["again"]),
        "twice": lambda seen: seen.add("silent", "beat", 5),
    },
    "a_signal_releases_one_run": {"early": lambda seen: seen.signals.update(gated=2.3)},
    "records_are_fulfilled_once": {
        "stored twice": lambda seen: seen.fulfilled.append("r1"),
        "sent by two runs": lambda seen: seen.calls.append(Call(seen.run("job").id, "r1", "a second key", 3)),
        "left out": lambda seen: seen.events["campaign"].data["records"].append("r2"),
    },
    "every_failure_is_told_once": {
        "lost": lambda seen: seen.alerts.clear(),
        "twice": lambda seen: seen.alerts.append({"delivery_id": "d2", "count": 1}),
        "changed": lambda seen: seen.alerts[0].update(text="other words"),
    },
    "only_real_loss_is_reported": {
        "false alarm": lambda seen: seen.incidents.append("events_lost"),
        "no alarm": lambda seen: change(seen, wipe=Wipe(1, 0)),
    },
    "nothing_else_went_wrong": {"traceback": lambda seen: seen.mishaps.append("Traceback")},
    "work_resumes": {
        "late": lambda seen: change(seen.run("task"), finished_at=16.1),
        "interrupted work is late": lambda seen: change(seen.run("every-firing"), started_at=0.2, finished_at=16.1),
        "alerts are late": lambda seen: change(seen, alerted_at=[0.9, 16.1]),
        "only old work": lambda seen: change(seen.events["task"], sent_at=0.9),
    },
}
ALLOWED = {
    "nothing": lambda seen: None,
    "an unanswered event has its runs": lambda seen: seen.events["job"].receipts.clear(),
    "an unanswered event has none": lambda seen: seen.events.update(x=Event("x", "job", {}, 5)),
    "an unread NATS event is wiped": lambda seen: seen.lose_event("nats", evaluated=6),
    "a firing is counted as missed": lambda seen: (seen.lose("latest-firing", 1), change(seen, missed=1)),
    "the rate is reached": lambda seen: seen.burst("rated", RATE, 0),
    "the cap is reached": lambda seen: seen.burst("capped", CAP, 0),
    "events that were in flight together swap": lambda seen: seen.overtake(by=0.01),
    "a crash repeats a step": lambda seen: seen.repeat(False),
    "a call fails and is retried": lambda seen: (seen.repeat(False), change(seen.run("job"), failures=1)),
    "a beat comes in time": lambda seen: seen.beat_again(3, ["again"]),
    "work resumes just in time": lambda seen: change(seen.run("task"), finished_at=16),
}


@pytest.mark.parametrize(("check", "case"), [(check, case) for check, cases in BROKEN.items() for case in cases])
def test_a_broken_guarantee_fails_its_own_check_and_no_other(check, case):
    BROKEN[check][case](seen := History())
    assert list(checker.violations(seen)) == [check]


@pytest.mark.parametrize("case", ALLOWED)
def test_what_is_allowed_passes(case):
    ALLOWED[case](seen := History())
    assert checker.violations(seen) == {}


def test_every_check_is_shown_to_fail():
    assert BROKEN.keys() == {check.__name__ for check in (*checker.CHECKS, checker.work_resumes)}


def test_work_that_never_resumes_fails_under_any_deadline():
    change((seen := History()).run("task"), finished_at=None)
    assert list(checker.violations(seen, resume_within=math.inf)) == ["work_resumes"]


def test_the_checker_imports_none_of_the_product():
    code = "import sys, chaos.drill.checker; sys.exit(any(name.startswith('hairspring') for name in sys.modules))"
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[1], check=True)
