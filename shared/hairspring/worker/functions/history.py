"""What has been recorded of a run's function, and which record belongs to which call."""

from collections import Counter, defaultdict
from typing import Any

import msgspec

# Waiting again does no harm, so one of these whose arguments have changed is not a reason to hold a run.
_HARMLESS = ("wait", "wait_for")

type Key = tuple[str, str, str, int]  # kind, name, the digest of its arguments, and how many such came before it


class Record(msgspec.Struct, gc=False):
    """A step, as the task's input has it. With no `state` it has not ended."""

    step: str
    call: str
    kind: str
    attempts: int = 0
    state: str | None = None
    output: Any = None
    error: str | None = None
    failures: int = 0
    retry_in: float | None = None
    rounds: int = 0
    stale: bool = False
    position: int = 0  # among the results
    is_new: bool = False

    @property
    def key(self) -> Key:
        digest, occurrence, _, name = self.call.split(":", 3)
        return self.kind, name, digest, int(occurrence)

    @property
    def version(self) -> str:
        return self.call.split(":", 3)[2]


class CannotGoOn(Exception):
    pass


class History:
    def __init__(self, recorded: list[dict[str, Any]], workflow: str, version: str) -> None:
        self._version = version
        self._records: dict[Key, Record] = {}
        self._unclaimed: defaultdict[tuple[str, str], dict[Key, Record]] = defaultdict(dict)
        self._occurrences: dict[tuple[str, str, str], int] = {}
        self._opaque: dict[tuple[str, str, str], list[Any]] = {}
        self._ids, self._named = {workflow}, Counter[str]()
        self.results = 0
        for fields in recorded:
            record = Record(**{name: fields[name] for name in Record.__struct_fields__ if name in fields})
            self._records[key := record.key] = record
            self._ids.add(record.step)
            if record.state:
                self.note_result(record)
            if not record.stale and (record.state or record.kind not in ("step", "undo")):
                self._unclaimed[key[:2]][key] = record
        self.replayed = self.results

    def note_result(self, record: Record) -> None:
        record.position, self.results = self.results, self.results + 1

    def key_of(self, kind: str, name: str, digest: str, opaque: list[Any]) -> Key:
        alike = kind, name, digest
        if opaque and any(
            one is not other for one, other in zip(self._opaque.setdefault(alike, opaque), opaque, strict=True)
        ):
            kinds = ", ".join(dict.fromkeys(type(each).__name__ for each in opaque))
            raise CannotGoOn(
                f"the calls of the step {name!r} differ only in objects that are not data ({kinds}), so a replay could "
                "not tell them apart; give each an argument that does, such as an id"
            )
        self._occurrences[alike] = (occurrence := self._occurrences.get(alike, 0)) + 1
        return kind, name, digest, occurrence

    def claim(self, key: Key) -> Record | None:
        if (record := self._records.get(key)) is not None:
            self._unclaimed[key[:2]].pop(key, None)
        return record

    def is_in_doubt(self, key: Key) -> bool:
        """Whether a step of this name was recorded with other arguments, and has not been asked for yet."""
        return bool(self._unclaimed.get(key[:2]))

    def settle(self, key: Key, is_in_a_loop: bool, cursor: int) -> Record:
        """For a call that was in doubt, once all that can be replayed has been."""
        kind, name = key[:2]
        if not (others := self._unclaimed[kind, name]):
            return self.add(key)
        first_key, first = next(iter(others.items()))
        if is_in_a_loop and first.version == self._version:  # the same code, going through a set in another order
            return self.add(key)
        if kind not in _HARMLESS:
            raise CannotGoOn(
                f"the step {first.step!r} was recorded with another function or other arguments than it has now; "
                "put those back, or give the step a new name to have it run afresh"
            )
        return others.pop(first_key) if not first.state or first.position == cursor else self.add(key)

    def add(self, key: Key) -> Record:
        kind, name, digest, occurrence = key
        step = name
        while kind != "undo" and (step in self._ids or (step == name and name.startswith("undo "))):
            self._named[name] += 1
            step = f"{name}#{self._named[name] + 1}"
        self._ids.add(step)
        return Record(step, f"{digest}:{occurrence}:{self._version}:{name}", kind, is_new=True)
