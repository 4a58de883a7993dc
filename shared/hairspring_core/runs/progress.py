"""Where a run has got to: a fold over its journal. The engine and the API both read a run through this."""

from collections.abc import Collection
from typing import Any

import msgspec

from hairspring_core.runs.journal import Added, Entry, undo_id
from hairspring_core.runs.stored_records import RECORDS_CAME, StoredProgress, Summary


class Unit:
    """A step, or one record of a step with for_each, over all its attempts."""

    __slots__ = (
        "answer",
        "asleep",
        "busy",
        "data",
        "failures",
        "item",
        "next_at",
        "ordinal",
        "result",
        "rounds",
        "serial",
    )

    def __init__(self, item: str | None = None, data: Any = None) -> None:
        self.item, self.data = item, data
        self.ordinal = 0  # in its audience
        self.serial = 0  # attempts that have ended
        self.failures = 0  # in a row
        self.rounds = 0  # of `repeat`
        self.asleep: Entry | None = None
        self.answer: Entry | None = None
        self.next_at: Entry | None = None  # the entry that put off the next attempt
        self.result: Entry | None = None
        self.busy = False  # an attempt is under way in this process

    @property
    def pause(self) -> Entry | None:
        return self.asleep or self.next_at


class StepProgress:
    __slots__ = ("added", "finished", "is_stale", "open", "starts", "stored", "whole")

    def __init__(self) -> None:
        self.whole = Unit()
        self.added: Added | None = None
        self.is_stale = False  # steps have been undone since its result, so its function may now ask for something else
        self.open: dict[str, Unit] = {}  # records
        self.finished: dict[str, Unit] = {}
        self.starts: list[float] = []  # of records' attempts, for the step's rate limit
        self.stored: StoredProgress | None = None  # in place of `finished`, where the records are stored apart


class Progress:
    def __init__(self, cleanup: Collection[str], may_fail: Collection[str], function: str | None = None) -> None:
        """`function` is the id of the workflow's code step, if it has one."""
        self._may_fail, self._function = may_fail, function
        self.failure: Entry | None = None  # the first that fails the run
        self._cleanup = cleanup  # the ids of the `finally` steps
        self.steps: dict[str, StepProgress] = {}
        self.paused = False
        self.stop: Entry | None = None  # the first stop or kill
        self.halt = 0  # for the steps: 1 after a stop, and 2 after a kill
        self.cleanup_halt = 0  # `finally` heeds only a kill that comes once it has begun
        self.cleaning = False
        self.input_notices = 0  # how many answers have said that its input has come
        self.compacted = 0  # the size of its journal when that was last shortened
        self.output: Entry | None = None
        self.hold: str | None = None  # why it is paused, if not by hand
        self.added: dict[str, StepProgress] = {}  # in the order of their results
        self.commands: dict[str, Entry] = {}  # the engine's steps that its function has asked for
        self.open_commands: dict[str, None] = {}
        self.has_news = False  # one of those has ended since the function was last offered
        self.undoable: dict[tuple[str, str | None], Entry] = {}  # results, oldest first
        self.undoing = False  # it had failed or been stopped when its steps ended
        self._sleepers: dict[str | None, tuple[str, Unit]] = {}

    def of(self, step: str) -> StepProgress:
        return self.steps.get(step) or self.steps.setdefault(step, StepProgress())

    def is_void(self, entry: Entry) -> bool:
        """A worker sends a checkpoint again if it got no answer. Only a function has any, and none is of the engine's own steps."""
        if (
            entry.added
            and entry.added.call
            and (self._function is None or entry.step in (self._function, undo_id(self._function)))
        ):
            return True
        if entry.state == "added":
            return entry.step in self.commands
        return bool(entry.attempt) and entry.attempt <= self.of(entry.step).whole.serial

    def absorb(self, entry: Entry) -> None:
        if entry.added:
            if self.is_void(entry):
                return
            self.added.setdefault(entry.step, self.of(entry.step)).added = entry.added
            if (
                entry.added.call and self._function
            ):  # a function that gets on is not failing, however often its worker is lost
                self.of(self._function).whole.failures = 0
        if entry.state == "answer":
            if sleeper := self._sleepers.get(entry.attempt_id):
                sleeper[1].answer = sleeper[1].answer or entry
            self.input_notices += entry.attempt_id == RECORDS_CAME
        elif entry.state == "release":
            for step, unit in self._sleepers.values():
                if entry.step in ("", step) and unit.asleep and unit.asleep.releasable:
                    unit.answer = unit.answer or entry
        elif entry.state == "added":
            self.commands[entry.step], self.open_commands[entry.step] = entry, None
        elif entry.step:
            self._absorb_result(entry)
        elif entry.state == "finally":
            self.cleaning, self.undoing = True, bool(self.stop or self.failure)
        elif entry.state == "output":
            self.output, self.failure = entry, entry if entry.error else None
        elif entry.state == "retry":
            self._reopen()
        elif entry.state == "summary":
            self._restore(msgspec.convert(entry.output, Summary))
        else:
            self.paused = entry.state == "pause" and (not self.stop or entry.error is not None)
            self.hold = entry.error if self.paused else None
            if entry.state == "kill" or (entry.state == "stop" and not self.cleaning):
                self.stop, self.halt = self.stop or entry, max(self.halt, 2 if entry.state == "kill" else 1)
            if entry.state == "kill" and self.cleaning:
                self.cleanup_halt = 2

    def _absorb_result(self, entry: Entry) -> None:
        step = self.of(entry.step)
        self.cleaning = self.cleaning or entry.step in self._cleanup
        if entry.item is None:
            if entry.state == "tally":
                step.stored = (
                    msgspec.convert(entry.output, StoredProgress) if entry.output else step.stored or StoredProgress()
                )
                return
            unit = step.whole
        else:
            unit = step.open.get(entry.item) or step.open.setdefault(
                entry.item, step.finished.pop(entry.item, Unit(entry.item))
            )
        if entry.state == "taken":
            unit.data, unit.result, unit.failures = entry.output, None, 0
            if step.stored:
                unit.ordinal, unit.rounds, unit.serial, unit.data = entry.output
                step.stored.reach(unit.ordinal)
            return
        if entry.state == "waiting" and not (unit.asleep or step.added):
            self.has_news = False
        if unit.asleep:
            self._sleepers.pop(unit.asleep.attempt_id, None)
        elif entry.item is not None and not unit.busy and entry.state not in ("skipped", "stopped"):
            step.starts.append(entry.started_at)
        unit.asleep = unit.next_at = None
        if entry.state == "waiting":
            unit.asleep, self._sleepers[entry.attempt_id] = entry, (entry.step, unit)
            return
        unit.serial, unit.answer = unit.serial + 1, None
        unit.failures = unit.failures + 1 if entry.state == "failed" else 0
        unit.rounds += entry.state == "repeating"
        if entry.due_at is not None or entry.state == "suspended":
            unit.next_at = entry
        else:
            unit.result = entry
            if entry.undoable:
                self.undoable[entry.step, entry.item] = entry
            if step.added and entry.item is None:
                self.added[entry.step] = self.added.pop(entry.step)
                self.has_news |= self.open_commands.pop(entry.step, False) is None
            if entry.item is not None and step.stored:
                del step.open[entry.item]
                step.stored.count(entry.state, entry.item, entry.error)
            elif entry.item is not None:
                unit.data, step.finished[entry.item] = None, step.open.pop(entry.item)
            elif entry.state == "failed" and entry.step not in self._may_fail and not step.added:
                self.failure = self.failure or entry

    def _restore(self, summary: Summary) -> None:
        self.compacted = summary.size
        for name, stored in summary.steps.items():
            step = self.of(name)
            step.stored = stored
            step.starts = [at / 1000 for at, count in summary.starts[name] for _ in range(count)]

    def _reopen(self) -> None:
        """What succeeded, or was allowed to fail, stands, and everything else is done again, `finally` included."""
        self.paused, self.stop, self.halt, self.cleanup_halt, self.cleaning = False, None, 0, 0, False
        cause = self.failure and type(self.failure.output) is dict and self.failure.output.get("failed_step")
        self.failure = self.output = self.hold = None
        self.undoing = False
        self._reopen_undone()
        for name, step in self.steps.items():
            result, added = step.whole.result, step.added
            is_cleanup = name in self._cleanup or bool(
                added and (added.undoes or (added.within and added.within[0][0] in self._cleanup))
            )
            if (
                added
                and result
                and result.state == "failed"
                and not is_cleanup
                and (added.may_fail or (added.call and name != cause))
            ):
                continue  # its group, or its function, went on from its failure
            if result and result.state == "failed" and name in self._may_fail and name not in self._cleanup:
                continue  # later steps have built on its failure
            if step.stored and name in self._cleanup and not step.stored.total:
                step.stored = None  # its audience may yet be selected
            elif step.stored:
                step.stored.reopen()
            for unit in (step.whole, *step.finished.values()):
                if unit.result and (is_cleanup or unit.result.state in ("failed", "stopped")):
                    unit.rounds += unit.result.state == "succeeded"  # so that it is not taken for a repeat of the last
                    unit.result, unit.failures = None, 0
            if name in self.commands and not step.whole.result:
                self.open_commands[name] = None

    def _reopen_undone(self) -> None:
        undone = [
            key for key in self.undoable if (undo := self.steps.get(undo_id(*key))) and _has_succeeded(undo.whole)
        ]
        for name, item in undone:
            del self.undoable[name, item]
            added = self.steps[name].added
            for at, record in (*(added.within if added else ()), (name, item)):
                step = self.steps[at]
                unit = step.whole if record is None else step.finished[record]
                unit.rounds += at == name  # for a new idempotency key
                unit.result = step.whole.result = None
        for step in self.added.values() if undone else ():
            step.is_stale = True


def _has_succeeded(unit: Unit) -> bool:
    return unit.result is not None and unit.result.state == "succeeded"
