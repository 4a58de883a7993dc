"""The wait_for clauses that a live or coming run could wait on, indexed as triggers are."""

from dataclasses import dataclass, field

from hairspring_core.definitions.fields import listed
from hairspring_core.gates.index import TriggerIndex
from hairspring_core.gates.rule import Listener
from hairspring_core.gates.waits import clause_of, lookback_of
from hairspring_services.trigger_evaluator.version import Version


@dataclass(slots=True, eq=False)
class Clause:
    """One for all the versions of a trigger that have it, so that an event is filed once."""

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
            place = version.trigger_id, clause_of(wait)
            if (clause := self.known.get(place)) is None:
                listener = Listener(listed(wait.topic or []), wait.condition, wait.key, version.rule.timezone)
                clause = self.known[place] = Clause(place[1], listener, version)
                self._index.add(clause, listener)
            clause.holders.add(version.id)
            clause.reach = max(clause.reach, lookback_of(wait) + version.rule.lag)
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
        for place in {(version.trigger_id, clause_of(wait)) for wait in version.waits}:
            clause = self.known[place]
            clause.holders.remove(version.id)
            if not clause.holders:
                del self.known[place]
                self._index.remove(clause, clause.listener)
