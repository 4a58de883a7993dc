"""Records: selecting an audience, and where a for_each gets records that are not a plain list."""

from typing import Any

from hairspring_core.definitions.fields import Faults, Name, Some, Span, Spec, Text, listed
from hairspring_core.definitions.steps.sql import Query, Sql

TARGETED = "targeted"


class Audience(Spec, frozen=True):
    """Selects records, by a read-only query or from `items`. `id` is a template over `record`, compared as text."""

    id: Text
    connection: Name | None = None
    query: Query | None = None
    params: list[Any] = []  # noqa: RUF012
    items: Text | Some[Any] | None = None

    @property
    def sql(self) -> Sql | None:
        return Sql(self.connection, self.query, self.params) if self.connection and self.query else None

    def faults(self) -> Faults:
        if "{{" not in self.id:
            yield ("id",), 'takes a template, like "{{ record.id }}"'
        if self.items is None and self.sql is None:
            yield (), "needs connection and query, or items"
        for name in ("connection", "query", "params") if self.items is not None else ():
            if getattr(self, name):
                yield (name,), "an audience comes from a query or from items, and this one has items"


class RecordsFrom(Spec, frozen=True):
    """A `queue`, which is drained; an `audience` step; or else a channel of the trigger's input.

    From a channel (by default the first) come the records that have reached one of `states`, at least `older_than`
    ago, and none of `not_states`.
    """

    queue: Name | None = None
    audience: Name | None = None
    channel: Name | None = None
    states: Name | Some[Name] | None = None
    not_states: Name | Some[Name] | None = None
    older_than: Span | None = None

    @property
    def reads_input(self) -> bool:
        return self.queue is None and self.audience is None

    def faults(self) -> Faults:
        given = [name for name in self.__struct_fields__ if getattr(self, name) is not None]
        for extra in () if self.reads_input else given[1:]:
            yield (extra,), f"records come from a queue, an audience or a channel, and this has {given[0]}"
        barred = set(listed(self.not_states or []))
        if TARGETED in barred:
            yield ("not_states",), f"every record of a channel has reached {TARGETED!r}, so none would be left"
        elif both := sorted(barred.intersection(listed(self.states or []))):
            yield ("not_states",), f"{both[0]!r} is in states too"
