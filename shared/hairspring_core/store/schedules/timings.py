"""Stored schedules, as the pure code in timing/ takes them."""

from collections.abc import Sequence

from asyncpg import Record

from hairspring_core.definitions.calendars import Calendar
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.specs import (
    UnreadableDefinition,
    decode_defaults,
    decode_trigger,
    reading_definition,
)
from hairspring_core.timing.calendars import WorkingDays
from hairspring_core.timing.ticks import Cursor, Era
from hairspring_core.timing.timing import Timing
from hairspring_core.values import data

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

    async def of(self, histories: Sequence[Sequence[int]]) -> list[list[Era]]:
        """Each history is a schedule's VERSION_IDS. Raises UnreadableDefinition."""
        readable = []
        for eras in await self.of_each(histories):
            if isinstance(eras, UnreadableDefinition):
                raise eras
            readable.append(eras)
        return readable

    async def of_each(self, histories: Sequence[Sequence[int]]) -> list[list[Era] | UnreadableDefinition]:
        """A fault stands in the place of the schedule that has it. Versions that a schedule has left are forgotten."""
        if len(self._eras) > _MOST_ERAS:
            self._eras, self._calendars = {}, {}
        known = {version_id: self._eras.get(version_id) for history in histories for version_id in history}
        faults: dict[int, UnreadableDefinition] = {}
        if missing := [version_id for version_id, era in known.items() if era is None]:
            rows, calendars = await self._fetch(missing)
            for row in rows:
                try:
                    known[row["id"]] = self._eras[row["id"]] = self._compile(row, calendars)
                except UnreadableDefinition as fault:
                    faults[row["id"]] = fault
        found: list[list[Era] | UnreadableDefinition] = []
        for history in histories:
            for version_id in history[:-1]:
                self._eras.pop(version_id, None)
            if faults and (unreadable := faults.keys() & history):
                found.append(faults[min(unreadable)])
            else:
                found.append([era for version_id in history if (era := known[version_id])])
        return found

    async def _fetch(self, version_ids: list[int]) -> tuple[list[Record], dict[int, str]]:
        """The versions, and the specs of their calendars."""
        rows = await self._database.fetch(
            """select v.*, t.name, coalesce(t.former_names[1], t.name) as first_name
               from hairspring.trigger_versions v join hairspring.triggers t on t.id = v.trigger_id
               where v.id = any($1)""",
            version_ids,
        )
        wanted = {row["calendar_version_id"] for row in rows} - {None}
        query = "select id, spec from hairspring.calendar_versions where id = any($1)"
        return rows, {row["id"]: row["spec"] for row in await self._database.fetch(query, wanted)} if wanted else {}

    def _compile(self, row: Record, calendars: dict[int, str]) -> Era:
        with reading_definition(
            f"the schedule {row['name']!r} as of revision {row['from_revision']}", row["trigger_id"]
        ):
            trigger, timing, calendar_id = decode_trigger(row["spec"]), None, row["calendar_version_id"]
            if trigger.schedule:
                if calendar_id is not None and calendar_id not in self._calendars:
                    self._calendars[calendar_id] = WorkingDays(data.decode_as(calendars[calendar_id], Calendar))
                defaults, days = decode_defaults(row["context"]), self._calendars.get(calendar_id)
                timing = Timing(row["first_name"], trigger, defaults, days, row["anchored_at"], row["disable_at"])
        return Era(row["id"], row["created_at"], timing, row["enabled"], row["anchored_at"])
