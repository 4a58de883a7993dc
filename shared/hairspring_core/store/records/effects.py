"""What a step stores as it goes through records."""

from typing import NamedTuple

from hairspring_core.runs.outcomes import Effect


class SettledRecord(NamedTuple):
    """fn.settled_record."""

    run_id: int
    set_id: int | None
    ordinal: int
    rounds: int
    serial: int
    state: str
    record: str | None
    entry: bytes
    data: bytes | None  # given if the record was fulfilled


class _EndedStep(NamedTuple):
    """fn.ended_record_step."""

    run_id: int
    step: str
    set_id: int | None


class _RecordWait(NamedTuple):
    """fn.record_wait."""

    run_id: int
    trigger_name: str
    channel: str
    step: str


def settle_record(record: SettledRecord) -> Effect:
    return Effect("settle_records", record)


def wind_up_records(run_id: int, step: str, set_id: int | None) -> Effect:
    return Effect("wind_up_records", _EndedStep(run_id, step, set_id))


def await_records(run_id: int, step: str, *, trigger_name: str, channel: str) -> Effect:
    return Effect("await_records", _RecordWait(run_id, trigger_name, channel, step))
