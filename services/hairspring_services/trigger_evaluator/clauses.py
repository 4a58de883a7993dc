"""The wait_for clauses that a live or coming run could wait on, indexed as triggers are."""

from dataclasses import dataclass, field

from hairspring_core.gates.index import TriggerIndex
from hairspring_core.gates.rule import Listener
from hairspring_services.trigger_evaluator.version import Version


@dataclass(slots=True, eq=False)
class Clause:
    """One for all the versions of a trigger that have it, so that an event is stored once."""

    name: str
    listener: Listener
    version: Version  # the newest that has had it
    reach: float = 0.0  # how long after an event a run that could need it may still be made
    holders: set[int] = field(default_factory=set)


class Clauses:
    def __init__(self) -> None:
        self._index = TriggerIndex[Clause]()
        self.hears, self.candidates = self._index.hears, self._index.candidates
        self.known: dict[tuple[int, str], Clause] = {}
        self.retired: dict[int, Version] = {}  # they make no more runs, and may have live ones

    def add(self, version: Version) -> None:
        for wait in version.waits:
            identity = version.trigger_id, wait.clause
            if (clause := self.known.get(identity)) is None:
                clause = self.known[identity] = Clause(wait.clause, wait.listener, version)
                self._index.add(clause, wait.listener)
            clause.holders.add(version.id)
            clause.reach = max(clause.reach, wait.lookback + version.rule.lag)
            if version.id > clause.version.id:
                clause.version = version

    def retire(self, version: Version) -> None:
        if version.waits:
            self.retired[version.id] = version

    def keep_only(self, in_use: list[Version]) -> None:
        """`in_use` is all the retired versions that have live runs."""
        before, self.retired = self.retired, {version.id: version for version in in_use}
        for version in in_use:
            self.add(version)
        for version in before.values():
            if version.id not in self.retired:
                self._remove(version)

    def _remove(self, version: Version) -> None:
        for identity in {(version.trigger_id, wait.clause) for wait in version.waits}:
            clause = self.known[identity]
            clause.holders.remove(version.id)
            if not clause.holders:
                del self.known[identity]
                self._index.remove(clause, clause.listener)
