"""A run's records: their counts, and what became of each."""

from asyncpg import Record

from hairspring_core.messages.api import Page, StepView
from hairspring_core.messages.records import RecordView
from hairspring_core.runs.journal import decode_journal
from hairspring_core.store.database import Database
from hairspring_core.values import data, limits
from hairspring_services.gateway.views.paging import instant_at

_PAGE_BYTES = 16 * limits.MIB

# For runs `r`.
COUNTS = """array(
    select (s.channel, c.state, c.records) from hairspring.record_sets s, lateral (
        select state, records from hairspring.record_counts where set_id = s.id offset 0) c
    where s.run_id = r.id and not s.discarded order by s.id, c.state <> 'targeted', c.state) as record_counts"""

_MEMBERS = """select ordinal, record, 'selected' as state, 0 as serial, data as body from hairspring.set_members
              where set_id = $1 and ordinal > $2 and ordinal > 0 and coalesce($3 = 'selected', true) order by ordinal limit $4"""
_RESULTS = """select ordinal, record, state, serial, entry as body from hairspring.record_results
              where set_id = $1 and ordinal > $2 and ($3::text is null or state = $3)
              order by ordinal limit $4"""
_WEIGHED = """select * from (select *, sum(octet_length(body)) over (order by ordinal) - octet_length(body) as ahead
                             from ({}) picked) weighed
              where ahead < $5 order by ordinal"""


def counts_of(row: Record) -> dict[str, dict[str, int]]:
    channels: dict[str, dict[str, int]] = {}
    for channel, state, count in row["record_counts"]:
        states = channels.setdefault(channel, {})
        states[state] = states.get(state, 0) + count
    return channels


async def page(
    database: Database, run_id: int, steps: list[StepView], state: str | None, after: tuple[int, int], size: int
) -> Page[RecordView]:
    """`after` is a set and a ordinal in it."""
    kinds = {step.id: step.kind for step in steps}
    query = (
        "select id, step from hairspring.record_sets where run_id = $1 and step = any($2) and not discarded order by id"
    )
    newest = {step: own for own, step in await database.fetch(query, run_id, list(kinds))}
    items: list[RecordView] = []
    room = _PAGE_BYTES
    for own, step in sorted((own, step) for step, own in newest.items() if own >= after[0]):
        query = _WEIGHED.format(_MEMBERS if kinds[step] == "audience" else _RESULTS)
        ordinal = after[1] if own == after[0] else 0
        for row in await database.fetch(query, own, ordinal, state, size + 1 - len(items), room):
            if len(items) == size:
                return Page(items, "{}-{}".format(*after))
            items.append(_view(step, row))
            after, room = (own, row["ordinal"]), room - len(row["body"])
        if room <= 0:
            return Page(items, "{}-{}".format(*after))
    return Page(items, None)


def _view(step: str, row: Record) -> RecordView:
    view = RecordView(step, row["record"], row["state"], None, attempts=row["serial"])
    if view.state == "selected":
        view.output = data.decode(row["body"])
    else:
        for entry in decode_journal(row["body"]):
            view.output, view.error, view.log = entry.output, entry.error, entry.log
            view.finished_at = instant_at(entry.finished_at)
    return view
