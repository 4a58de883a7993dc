"""Every version of a trigger that an event still to be evaluated could meet.

An event is judged by the definitions in force when it was published. Rather than switch from one set to the next,
the index holds them all, and each event picks by its own revision.
"""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from hairspring_core.bus.reader import Message
from hairspring_core.bus.stream import Position
from hairspring_core.gates.index import TriggerIndex
from hairspring_core.gates.rule import Listener
from hairspring_core.store.database import Database
from hairspring_core.store.definitions import versions
from hairspring_core.store.definitions.closures import closure_schedule
from hairspring_core.store.definitions.horizon import horizon
from hairspring_core.store.definitions.specs import reading_definition
from hairspring_core.store.definitions.versions import EndedVersion
from hairspring_core.store.evaluation import positions
from hairspring_core.store.evaluation.positions import Replay
from hairspring_core.store.evaluation.revisions import Revision, revision_bounds, revisions_between
from hairspring_core.store.evaluation.set_aside import triggers_set_aside
from hairspring_core.timing.closures import ClosureSchedule
from hairspring_services.trigger_evaluator.clauses import Clauses
from hairspring_services.trigger_evaluator.version import OPEN, Version, compile_version

_PAGE = 2000
_ASIDE_SECONDS = 1.0  # long enough for the next batch to meet it


class Catalog:
    def __init__(self) -> None:
        self.revision = -1
        self.replays: dict[int, Replay] = {}
        self.set_aside: dict[int, float] = {}  # triggers whose templates are slow, each with until when at least
        self.positions: dict[str, Position] = {}  # in users' streams
        self.counted_pools: set[str] = set()  # those whose workers get a copy of some firing
        self.guarded = 0  # how many versions have a cancel_on
        self._index = TriggerIndex[tuple[Version, bool]]()
        self._by_trigger: dict[int, list[Version]] = {}
        self.candidates = self._index.candidates  # each says whether the event would cancel
        self.clauses = Clauses()
        self.current: dict[str, Version] = {}
        self.of_queues: set[Version] = set()  # the current versions of queue triggers
        self.closures = ClosureSchedule.outdated()  # kept current only while there are queue triggers
        self._oldest = 0
        self._read_through = -1  # the revision after which a refresh looks for changes
        self._versions: dict[int, Version] = {}
        self._ended: dict[int, Version] = {}
        self._last_version_id = 0
        self._marks: list[Revision] = []
        self._webhooks: dict[int, frozenset[str]] = {}
        self._webhook_revisions: list[int] = []

    @property
    def behind(self) -> list[int]:
        """The triggers whose time has not reached the watermark."""
        return [*self.replays, *self.set_aside]

    def note_slow(self, trigger_ids: list[int]) -> None:
        for trigger_id in trigger_ids:
            self.set_aside[trigger_id] = time.monotonic() + _ASIDE_SECONDS

    def hears(self, topic: str) -> bool:
        return self._index.hears(topic) or self.clauses.hears(topic)

    def revision_at(self, message: Message) -> int:
        """The time decides when the stream has been replaced since the mark, and its sequences have restarted."""
        if not self._marks:
            return self._oldest

        def came_before(mark: Revision) -> bool:
            sequence, stamp = mark.stream_ends.get(message.stream, (0, 0))
            return message.sequence <= sequence and message.time <= stamp

        passed = bisect_left(self._marks, True, key=came_before)
        return self._marks[passed - 1].id if passed else self._oldest

    def known(self, revision: int) -> int:
        """An inbox row written during an apply can name a revision that has just been forgotten."""
        return max(revision, self._oldest)

    def webhooks_at(self, revision: int) -> frozenset[str]:
        return self._webhooks[self._webhook_revisions[bisect_right(self._webhook_revisions, revision) - 1]]

    def version_at(self, trigger_id: int, at: float) -> Version | None:
        held = self._by_trigger.get(trigger_id)
        if not held:
            return None
        return next((version for version in reversed(held) if version.created_at <= at), held[0])

    def predates_unread_events(self, trigger_id: int) -> bool:
        """Whether every event still to be evaluated was published after the trigger was created."""
        held = self._by_trigger.get(trigger_id)
        return held is not None and held[0].from_revision <= self._oldest

    def version_in(self, trigger_id: int, revision: int) -> Version | None:
        held = self._by_trigger.get(trigger_id, ())
        return next((version for version in held if version.from_revision <= revision < version.until_revision), None)

    async def refresh_progress(self, database: Database) -> None:
        """Applying adds and removes these, and the active evaluator moves them."""
        self.replays = await positions.replays(database)
        self.set_aside = dict.fromkeys(await triggers_set_aside(database), 0.0) | self.set_aside
        self.positions = {
            row.stream: Position(row.sequence, row.sequence_time) for row in await positions.in_users_streams(database)
        }

    async def recall_retired(self, database: Database) -> None:
        """A run keeps its version, so that version's clauses must be heard for as long as the run lives."""
        self.clauses.keep_only(
            [compile_version(row) for row in await versions.retired_versions(database, self._oldest)]
        )

    async def refresh(self, database: Database) -> None:
        """Raises UnreadableDefinition, and then stays at its revision. Safe to call again after any failure."""
        newest, oldest = await revision_bounds(database)
        oldest = max(oldest, self._oldest)
        if newest != self.revision:
            if (
                self._read_through < 0
            ):  # only once, or a second try would miss the ends of versions that the first added
                self._read_through = oldest
            known = self._read_through
            while rows := await versions.new_versions(
                database, after_id=self._last_version_id, oldest=oldest, newest=newest, most=_PAGE
            ):
                for row in rows:
                    self._add(compile_version(row))
            self._end(await versions.ended_versions(database, known))
            for revision in await revisions_between(database, known, newest):
                if revision.id > (self._marks[-1].id if self._marks else known):
                    self._marks.append(revision)
                if revision.webhooks is not None:
                    self._webhooks[revision.id] = frozenset(revision.webhooks)
            if known < await horizon(database):  # this replica was away for so long that it missed some ends
                self._end(await versions.pruned_versions(database, list(self._versions)))
            if any(version.enabled for version in self.of_queues):
                with reading_definition("the calendars and settings that queue triggers follow"):
                    self.closures = await closure_schedule(database, self.closures)
            await self.refresh_progress(database)
            self.revision = self._read_through = newest
        self._forget_before(oldest)

    def _add(self, version: Version) -> None:
        self._last_version_id = version.id
        rule = version.rule
        self.clauses.add(version)
        self._versions[version.id] = version
        if version.until_revision == OPEN:
            self.current[rule.name] = version
            if rule.queue:
                self.of_queues.add(version)
        else:
            self._ended[version.id] = version
        self._by_trigger.setdefault(version.trigger_id, []).append(version)
        self.guarded += rule.canceller is not None
        if rule.target and rule.target.counted_pool:
            self.counted_pools.add(rule.target.counted_pool)
        for item, listener in _listeners(version):
            self._index.add(item, listener)

    def _end(self, rows: list[EndedVersion]) -> None:
        for row in rows:
            if version := self._versions.get(row.id):
                version.until_revision = row.until_revision
                self._ended[version.id] = version
                self.of_queues.discard(version)
                if self.current.get(version.rule.name) is version:
                    del self.current[version.rule.name]
        if deleted := {row.trigger_id for row in rows if row.deleted}:
            for version in self._ended.values():
                version.deleted |= version.trigger_id in deleted

    def _forget_before(self, oldest: int) -> None:
        if oldest != self._oldest:
            self._oldest = oldest
            self._marks = [mark for mark in self._marks if mark.id > oldest]
            for version in [version for version in self._ended.values() if version.until_revision <= oldest]:
                del self._ended[version.id], self._versions[version.id]
                self._by_trigger[version.trigger_id].remove(version)
                if not self._by_trigger[version.trigger_id]:
                    del self._by_trigger[version.trigger_id]
                self.clauses.retire(version)
                self.guarded -= version.rule.canceller is not None
                for item, listener in _listeners(version):
                    self._index.remove(item, listener)
        in_force = max(revision for revision in self._webhooks if revision <= oldest)
        self._webhooks = {revision: names for revision, names in self._webhooks.items() if revision >= in_force}
        self._webhook_revisions = sorted(self._webhooks)


def _listeners(version: Version) -> Iterator[tuple[tuple[Version, bool], Listener]]:
    if version.rule.canceller:  # a disabled trigger's runs can still be cancelled
        yield (version, True), version.rule.canceller
    if version.enabled:
        yield (version, False), version.rule
