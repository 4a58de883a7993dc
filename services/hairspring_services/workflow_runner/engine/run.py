"""A claimed run in memory: its scope, its progress, and what has happened since it was last recorded."""

from asyncio import Timeout
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from msgspec import Raw

from hairspring_core import clock
from hairspring_core.runs import compaction
from hairspring_core.runs.activity import qualifies
from hairspring_core.runs.firing import Firing, run_view
from hairspring_core.runs.journal import Entry, encode_journal
from hairspring_core.runs.outcomes import Effect
from hairspring_core.runs.progress import Progress
from hairspring_core.store.activity.effects import note_activity
from hairspring_core.store.runs.effects import compact_journal
from hairspring_core.templates import ZONE
from hairspring_core.templates.masks import MASKED, has_mask
from hairspring_core.timing.closures import ClosureSchedule
from hairspring_core.values import data, limits
from hairspring_services.workflow_runner.engine.alarms import Alarms
from hairspring_services.workflow_runner.engine.followers import Followers
from hairspring_services.workflow_runner.engine.incidents import UnreadableIncidents
from hairspring_services.workflow_runner.engine.plans import Plan
from hairspring_services.workflow_runner.engine.recorder import Recorder
from hairspring_services.workflow_runner.engine.time_share import TimeShare
from hairspring_services.workflow_runner.steps.base import Resources

_SLACK_BYTES = 32 * 1024


@dataclass(slots=True)
class Engine:
    """What all of a runner's runs share."""

    resources: Resources
    recorder: Recorder
    closure_schedule: ClosureSchedule = field(default_factory=ClosureSchedule.outdated)
    followers: Followers = field(default_factory=lambda: Followers({}, {}))
    incidents: UnreadableIncidents = field(default_factory=UnreadableIncidents)
    alarms: Alarms = field(default_factory=Alarms)
    draining: bool = False
    time: TimeShare = field(default_factory=TimeShare)


def result_view(result: Entry) -> dict[str, Any]:
    """A step in templates."""
    return {"output": result.output, "state": result.state, "error": result.error}


class Run:
    def __init__(
        self, engine: Engine, plan: Plan, run_id: int, trigger_id: int, key: str | None, firing: Firing
    ) -> None:
        self.engine, self.plan, self.id, self.trigger_id, self.key, self.firing = (
            engine,
            plan,
            run_id,
            trigger_id,
            key,
            firing,
        )
        self.progress = Progress(plan.steps.cleanup_ids, plan.steps.may_fail, plan.steps.function)
        self.results: dict[str, Any] = {}  # `steps` in templates
        self.scope: dict[str, Any] = {
            "event": firing.event,
            "events": firing.events or [firing.event],
            "inputs": firing.inputs,
            "steps": self.results,
            "run": run_view(run_id, plan.name, key, firing.mode, firing.scheduled_for),
            ZONE: plan.zone,
        }
        if plan.trigger.poll and has_mask(data.encode(self.scope["events"])):
            self._note_masks("event", "events", "inputs")
        self.calls: set[Timeout] = set()  # a kill aborts each by running out its time
        self.kills = 0
        self.lines: list[bytes] = []
        self.effects: list[Effect] = []
        self.called_out = False  # something has happened outside that the record does not have yet
        self.size = 0  # of its journal
        self._journal: list[Entry] | None = [] if plan.steps.stores_records else None  # kept in order to shorten it
        self._notified: tuple[int, ...] = ()  # the followers that know of it
        self.unreadable = self.unreadable_from_the_start()  # why it cannot go on here

    def unreadable_from_the_start(self) -> str | None:
        """Of the definitions that every step needs. A step may yet find that one of its own cannot be read."""
        engine = self.engine
        return (
            self.plan.unreadable
            or engine.closure_schedule.unreadable_settings
            or engine.followers.unreadable.get(self.trigger_id)
        )

    def replay(self, entries: list[Entry], size: int) -> None:
        self.size = size
        if self._journal is not None:
            self._journal = entries
        for entry in entries:
            self.progress.absorb(entry)
            if self.plan.steps.masking and self._may_be_masked(entry) and has_mask(data.encode(entry.output)):
                self._note_masks("steps", "record")
        for name, step in self.progress.steps.items():
            if step.whole.result and not step.added:
                self._publish(name, step.whole.result)
        if self.trigger_id in self.engine.followers.activities:
            self._notified = self._newly_met(())  # each was notified with the record that satisfied it

    def _note_masks(self, *names: str) -> None:
        if self.firing.mode != "test":  # which sends nothing, and shows the requests that it would
            self.scope.setdefault(MASKED, set()).update(names)

    def _may_be_masked(self, entry: Entry) -> bool:
        return entry.step in self.plan.steps.masking or entry.step in self.progress.added

    def notify_followers(self, starting: Collection[str] = ()) -> None:
        """With the next record. `starting` is the steps that are about to be attempted."""
        met = self._newly_met(starting)
        self.effects += (note_activity(self.id, follower_id=follower, upstream_id=self.trigger_id) for follower in met)
        self._notified += met

    def _newly_met(self, starting: Collection[str]) -> tuple[int, ...]:
        """The followers whose `start_when` the run meets, and that have not been notified."""
        if self.firing.mode == "test":
            return ()
        steps, notified = self.plan.steps, set(self._notified)
        names = [step.id for step in steps.main]
        return tuple(
            follower
            for follower, activity in self.engine.followers.activities[self.trigger_id].items()
            if follower not in notified and qualifies(activity, self.progress, names, steps.may_fail, starting)
        )

    def _publish(self, name: str, result: Entry) -> None:
        self.results[name] = result_view(result)

    @property
    def is_half_full(self) -> bool:
        return self.size > limits.RUN_OUTPUT_BYTES // 2

    def encode(self, output: Any) -> Raw:
        """Raises ValueError if the output, or the run with it, is past a limit."""
        encoded = data.encode_bounded(output, "the step's output")
        if self.size + len(encoded) > limits.RUN_OUTPUT_BYTES:
            raise ValueError(
                f"the run's outputs together are past the limit of {limits.in_words(limits.RUN_OUTPUT_BYTES)}"
            )
        return Raw(encoded)

    def compact(self, fence: int) -> None:
        """Once the journal has doubled, has the record that is about to be made at this fence replace it."""
        if self._journal is None or self.size < 2 * self.progress.compacted + _SLACK_BYTES:
            return
        self._journal = compaction.still_needed(self._journal, self.progress)
        entries = encode_journal(self._journal)
        entries += encode_journal([compaction.summary(self.progress, len(entries), clock.now())])
        self.lines, self.size, self.progress.compacted = [], len(entries), len(entries)
        self.effects.append(compact_journal(self.id, fence, entries))

    def note(self, entry: Entry, encoded_output: Raw | None = None) -> None:
        output = entry.output
        if encoded_output is not None:
            entry.output = encoded_output
        self.lines.append(line := encode_journal([entry]))
        entry.output = output
        self.size += len(line)
        if self._journal is not None:
            self._journal.append(entry)
        self.progress.absorb(entry)
        if self.plan.steps.masking and self._may_be_masked(entry) and has_mask(line) and has_mask(data.encode(output)):
            self._note_masks("steps", "record")
        if entry.step and entry.item is None:
            if (step := self.progress.steps.get(entry.step)) and step.whole.result is entry and not step.added:
                self._publish(entry.step, entry)
        elif entry.state == "kill":
            self.kills += 1
            for call in self.calls:
                if not call.expired():
                    call.reschedule(0)
