"""A run's records: their counts, and what became of each."""

from msgspec import DecodeError

from hairspring_core.messages.api import Page, StepView
from hairspring_core.messages.records import RecordView
from hairspring_core.runs.journal import decode_journal
from hairspring_core.store.database import Database
from hairspring_core.store.records.reading import RecordRow, newest_sets, records_in_set
from hairspring_core.store.runs.reading import RunRow
from hairspring_core.values import data, limits
from hairspring_services.gateway.unreadable import unreadable_note
from hairspring_services.gateway.views.paging import instant_at

_PAGE_BYTES = 16 * limits.MIB


def counts_of(row: RunRow) -> dict[str, dict[str, int]]:
    channels: dict[str, dict[str, int]] = {}
    for channel, state, count in row.record_counts:
        states = channels.setdefault(channel, {})
        states[state] = states.get(state, 0) + count
    return channels


async def page(
    database: Database, run_id: int, steps: list[StepView], state: str | None, after: tuple[int, int], size: int
) -> Page[RecordView]:
    """`after` is a set and an ordinal in it."""
    kinds = {step.id: step.kind for step in steps}
    newest = await newest_sets(database, run_id, list(kinds))
    items: list[RecordView] = []
    room = _PAGE_BYTES
    for set_id, step in sorted((set_id, step) for step, set_id in newest.items() if set_id >= after[0]):
        rows = await records_in_set(
            database,
            set_id,
            is_audience=kinds[step] == "audience",
            state=state,
            after=after[1] if set_id == after[0] else 0,
            most=size + 1 - len(items),
            most_bytes=room,
        )
        for row in rows:
            if len(items) == size:
                return Page(items, "{}-{}".format(*after))
            items.append(_view(step, row))
            after, room = (set_id, row.ordinal), room - len(row.body)
        if room <= 0:
            return Page(items, "{}-{}".format(*after))
    return Page(items, None)


def _view(step: str, row: RecordRow) -> RecordView:
    view = RecordView(step, row.record, row.state, None, attempts=row.serial)
    if view.state == "selected":
        view.output = data.decode(row.body)
        return view
    try:
        for entry in decode_journal(row.body):
            view.output, view.error, view.log = entry.output, entry.error, entry.log
            view.finished_at = instant_at(entry.finished_at)
    except DecodeError as error:
        view.error = unreadable_note("the record's result", error)
    return view
