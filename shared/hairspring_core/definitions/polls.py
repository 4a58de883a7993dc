"""Polls: fetching a trigger's events from an API or a database."""

import math
import re
from typing import Annotated, Literal

from hairspring_core.conditions.paths import compile_path
from hairspring_core.definitions.fields import Count, Faults, Span, Spec, Text, checked
from hairspring_core.definitions.schedules import Schedule
from hairspring_core.definitions.scopes import Names, template_faults
from hairspring_core.definitions.steps.http import Http
from hairspring_core.definitions.steps.sql import Sql
from hairspring_core.values import data, limits
from hairspring_core.values.times import parse_duration, parse_instant

CursorKind = Literal["number", "instant", "text"]

DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_OFFSET = re.compile(r"\boffset\s+(\$\d+|0*[1-9]\d*)[^()']*$", re.I)
LARGEST_NUMBER = 10**38
# An item has no id or time yet: these templates are what gives it one.
_ITEM: Names = {"event": ("data",)}


def _check_interval(text: str) -> None:
    if parse_duration(text) < 0.1:
        raise ValueError("must be at least 100ms")


def _item_faults(source: str, name: str, example: str) -> Faults:
    yield from template_faults(source, (name,), _ITEM)
    if "{{" not in source:
        yield (name,), f'takes a template, like "{{{{ event.data.{example} }}}}"'


DataPath = Annotated[Text, checked(compile_path, "a path, like data.items")]


class PollHttp(Http, frozen=True):
    """A request, and where its reply keeps the items and names the next page."""

    items: DataPath | None = None
    next: DataPath | None = None
    next_param: Text | None = None
    max_pages: Count = 10_000

    def faults(self) -> Faults:
        yield from Http.faults(self)
        if self.next_param and not self.next:
            yield ("next_param",), "needs next, the path to the token in the reply"
        if self.method == "HEAD":
            yield ("method",), "a reply to HEAD has no body, and so no items"


class PollCursor(Spec, frozen=True, rename={"value": "from"}):
    """How far the poll has got. `since` is its first value, and so says whether it is a number, an instant or text."""

    value: Text
    since: str | int | float = "now"
    lookback: Span | int | float | None = None
    changes: Text | bool = True  # what of an item shows a change that left its value as it was

    @property
    def seconds_back(self) -> float | None:
        """For a `since` that counts from when it was first applied."""
        try:
            return 0.0 if self.since == "now" else parse_duration(str(self.since))
        except ValueError:
            return None

    @property
    def kind(self) -> CursorKind:
        if not isinstance(self.since, str) or DECIMAL.fullmatch(self.since):
            return "number"
        return "instant" if self.seconds_back is not None or re.match(r"\d{4}-\d\d-\d\d", self.since) else "text"

    def faults(self) -> Faults:
        yield from _item_faults(self.value, "from", "updated_at")
        if isinstance(self.changes, str):
            yield from _item_faults(self.changes, "changes", "status")
        if fault := self._since_fault():
            yield ("since",), fault
        if self.lookback is None:
            return
        if self.kind == "text":
            yield ("lookback",), "needs a cursor that is a number or an instant, and since makes this one text"
        elif self.kind == "instant" and not isinstance(self.lookback, str):
            yield ("lookback",), "takes a duration, like 5m; for a cursor that is a number, give since as a number"
        elif self.kind == "number" and (isinstance(self.lookback, str) or not 0 < self.lookback < math.inf):
            yield ("lookback",), "takes a number above 0, in the cursor's own unit, because since is a number"

    def _since_fault(self) -> str | None:
        if self.kind == "number":
            return None if abs(float(str(self.since))) < LARGEST_NUMBER else "must have at most 38 digits"
        if self.kind == "text":
            if "{{" in str(self.since):
                return "takes a fixed value, not a template"
            return (
                f"holds up to {limits.KEY_BYTES:,} bytes" if len(str(self.since).encode()) > limits.KEY_BYTES else None
            )
        try:
            if self.seconds_back is None:
                parse_instant(str(self.since))
        except ValueError as error:
            return str(error)
        return None


class Poll(Spec, frozen=True):
    """The trigger fires for the items that a request or a query gives, oldest first."""

    id: Text
    http: PollHttp | None = None
    sql: Sql | None = None
    every: Annotated[str, checked(_check_interval, "a duration with its unit, like 30s or 5m")] | None = None
    schedule: Schedule | None = None
    cursor: PollCursor | None = None
    repeat: bool = False
    timeout: Span = "30s"

    def faults(self) -> Faults:
        for one, other in (("http", "sql"), ("every", "schedule")):
            if not (getattr(self, one) or getattr(self, other)):
                yield (), f"needs {one} or {other}"
            elif getattr(self, one) and getattr(self, other):
                yield (other,), f"a poll has {one} or {other}, but not both"
        yield from _item_faults(self.id, "id", "id")
        names: Names = {"secrets": None, **({"cursor": None} if self.cursor else {})}
        if self.http:
            yield from template_faults(data.to_builtins(self.http), ("http",), names)
        if self.sql:
            yield from template_faults(self.sql.params, ("sql", "params"), names)
        if self.sql and self.cursor and _OFFSET.search(self.sql.query):
            yield ("sql", "query"), "has an offset, which would hide the rows that follow the cursor; leave it out"
        if self.schedule and self.schedule.missed != "once":
            yield ("schedule", "missed"), "does not apply to a poll, which catches up with one fetch after any stop"
