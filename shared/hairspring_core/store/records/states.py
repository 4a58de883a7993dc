"""The states that fulfilled records are reported to have reached."""

from collections.abc import Sequence
from typing import NamedTuple

from hairspring_core.store.database import Database


class StateReportRow(NamedTuple):
    """fn.state_report."""

    trigger_name: str
    channel: str
    record: str
    state: str


class StoredStates(NamedTuple):
    """How many were new, and the ordinals, from 1, of the reports whose trigger or record is unknown."""

    stored: int
    no_trigger: list[int]
    no_record: list[int]


async def store_states(database: Database, reports: Sequence[StateReportRow]) -> StoredStates:
    return await database.one(StoredStates, "select stored, no_trigger, no_record from fn.report_states($1)", reports)
