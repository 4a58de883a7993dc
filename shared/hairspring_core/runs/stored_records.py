"""How far a step has got through records that are stored apart. It is all that a run keeps of the finished ones."""

import msgspec

RECORDS_CAME = "records"  # the attempt_id of the answer that has a run look again for its input


class StoredProgress(msgspec.Struct, omit_defaults=True, gc=False):
    started_at: float = 0.0
    own: int | None = None  # the set that holds its results; None until it has its records
    source: int = 0  # the set that it goes through
    total: int = 0
    after: int = 0  # the ordinal of the last record that it has taken
    redone: int | None = None  # the same among those that it failed, while a retry goes through them
    counts: dict[str, int] = {}
    first_error: str | None = None

    def reach(self, ordinal: int) -> None:
        if ordinal > self.after:
            self.after, self.redone = ordinal, None
        else:
            self.redone = ordinal

    def count(self, state: str, record: str, error: str | None = None) -> None:
        self.counts[state] = self.counts.get(state, 0) + 1
        if state == "failed":
            self.first_error = self.first_error or f"record {record}: {error}"

    def reopen(self) -> None:
        self.redone, self.first_error = 0, None
        self.counts = {state: count for state, count in self.counts.items() if state not in ("failed", "stopped")}

    @property
    def output(self) -> dict[str, int]:
        states = ("succeeded", "failed", "skipped", "left_out")
        return {"total": self.total} | {state: self.counts.get(state, 0) for state in states}


class Summary(msgspec.Struct, gc=False):
    """Stands for the entries that were dropped from a journal."""

    size: int  # of what was kept
    steps: dict[str, StoredProgress] = msgspec.field(name="tallies")
    starts: dict[str, list[tuple[int, int]]]  # for rate limits: so many attempts began by this millisecond
