"""Stored schedules, as the pure code in timing/ takes them."""

from collections.abc import Sequence

import msgspec
from asyncpg import Record

from hairspring_core.definitions.calendars import Calendar
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.specs import decode_defaults, decode_trigger
from hairspring_core.timing.calendars import WorkingDays
from hairspring_core.timing.ticks import Cursor, Era
from hairspring_core.timing.timing import Timing

_MOST_ERAS = 250_000

# For a row `s` of hairspring.schedules: its cursor's version, and every one since.
VERSION_IDS = """array(select id from hairspring.trigger_versions
                       where trigger_id = s.trigger_id and id >= s.version_id order by id) as version_ids"""


def cursor_of(row: Record) -> Cursor:
    return Cursor(row["version_id"], row["through"], row["restarted_at"], row["spent"])


class Eras:
    """Versions of triggers, compiled. A version never changes, so nothing here is ever out of date."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._eras: dict[int, Era] = {}
        self._calendars: dict[int, WorkingDays] = {}

    async def of(self, rows: Sequence[Record]) -> list[list[Era]]:
        """For rows with `version_ids`. Versions that these rows have moved on from are forgotten."""
        if len(self._eras) > _MOST_ERAS:
            self._eras, self._calendars = {}, {}
        known = {version_id: self._eras.get(version_id) for row in rows for version_id in row["version_ids"]}
        if missing := [version_id for version_id, era in known.items() if era is None]:
            known |= await self._load(missing)
        for row in rows:
            for version_id in row["version_ids"][:-1]:
                self._eras.pop(version_id, None)
        return [[era for version_id in row["version_ids"] if (era := known[version_id])] for row in rows]

    async def _load(self, version_ids: list[int]) -> dict[int, Era]:
        rows = await self._database.fetch(
            """select v.*, t.name from hairspring.trigger_versions v join hairspring.triggers t on t.id = v.trigger_id
               where v.id = any($1)""",
            version_ids,
        )
        calendars = self._calendars
        if missing := {row["calendar_version_id"] for row in rows} - {None} - calendars.keys():
            for row in await self._database.fetch(
                "select id, spec from hairspring.calendar_versions where id = any($1)", missing
            ):
                calendars[row["id"]] = WorkingDays(msgspec.json.decode(row["spec"], type=Calendar))
        loaded = {}
        for row in rows:
            trigger, timing = decode_trigger(row["spec"]), None
            if trigger.schedule:
                days = calendars.get(row["calendar_version_id"])
                timing = Timing(
                    row["name"], trigger, decode_defaults(row["context"]), days, row["anchored_at"], row["disable_at"]
                )
            loaded[row["id"]] = Era(row["id"], row["created_at"], timing, row["enabled"], row["anchored_at"])
        self._eras |= loaded
        return loaded
