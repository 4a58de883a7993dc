"""Puts a stored message into words. The same row always gives the same words, so every attempt sends the same."""

from datetime import datetime
from typing import Any, Protocol
from uuid import UUID

from hairspring_core.messages.alerts import Message, Occurrence
from hairspring_core.templates import Scope, TemplateError, compile_template
from hairspring_core.values import data
from hairspring_core.values.mailboxes import one_line
from hairspring_core.values.times import format_instant

LONGEST_SUBJECT = 300
_LONGEST_HEADING = 2000

_TITLES = {
    "run_failed": "Run failed",
    "run_succeeded": "Run succeeded",
    "run_expired": "Run expired",
    "run_stopped": "Run stopped",
    "audience_complete": "Audience selected",
    "fulfillment_complete": "Fulfilment complete",
    "queue_time_exceeded": "Run waiting too long",
    "sla_at_risk": "SLA at risk",
    "item_failed": "Queue item failed",
    "trigger_paused": "Trigger paused",
    "trigger_overdue": "Trigger overdue",
    "poll_failing": "Poll failing",
    "events_lost": "Events lost",
    "event_loop": "Events in a loop",
    "stream_unavailable": "Stream unavailable",
    "definition_unreadable": "Definition unreadable",
    "run_held": "Run held",
    "stalled": "Work stalled",
    "clock_skew": "Clocks disagree",
    "database_went_back": "Database went back in time",
}


class StoredMessage(Protocol):
    """A row of hairspring.messages. `wording`, `items` and `by_trigger` are JSON."""

    @property
    def delivery_id(self) -> UUID: ...
    @property
    def alert(self) -> str | None: ...
    @property
    def kind(self) -> Any: ...
    @property
    def is_test(self) -> bool: ...
    @property
    def wording(self) -> str: ...
    @property
    def total(self) -> int: ...
    @property
    def items(self) -> str: ...
    @property
    def by_trigger(self) -> str: ...


def compose(row: StoredMessage) -> Message:
    items = data.decode_as(row.items, list[Occurrence])
    for item in items:
        item.at = format_instant(datetime.fromisoformat(item.at).timestamp())
        item.counts = item.counts and data.decode(item.counts)
    triggers = dict(sorted(data.decode(row.by_trigger).items(), key=lambda pair: (-pair[1], pair[0])))
    message = Message(
        str(row.delivery_id),
        row.alert,
        row.kind,
        "test" if row.is_test else "production",
        *("", "", ""),
        row.total,
        triggers,
        items,
    )
    wording = data.decode(row.wording)
    if message.alert is None:
        message.subject = wording["subject"] or f"Message from {items[0].trigger}"
        message.heading, message.text = wording["subject"], wording["text"]
    else:
        _word_alert(message, wording["subject"], wording["heading"])
    return message


def _word_alert(message: Message, subject: str | None, heading: str | None) -> None:
    lines, scope = _lines(message), _scope(message)

    def render(name: str, template: str | None, otherwise: str) -> str:
        try:
            return (template and compile_template(template).text(scope).strip()) or otherwise
        except TemplateError as error:  # the alert matters more than its wording
            lines.extend(("", f"The alert's {name} could not be rendered: {error}"))
            return otherwise

    message.subject = data.excerpt(one_line(render("subject", subject, _summary(message))), LONGEST_SUBJECT)
    message.heading = data.excerpt(render("heading", heading, message.subject), _LONGEST_HEADING)
    message.text = "\n".join(lines)


def _scope(message: Message) -> Scope:
    first = message.items[0]
    shared = {"trigger": first.trigger, "mode": message.mode}
    return {
        "alert": {
            "name": message.alert,
            "event": message.event,
            "count": message.count,
            **shared,
            "step": first.step,
            "detail": first.detail,
            "counts": first.counts,
            "at": first.at,
        },
        "run": {"id": first.run_id, "key": first.key, **shared},
    }


def _summary(message: Message) -> str:
    title = _TITLES.get(message.event, message.event)  # a newer release may have raised it
    text = title + (f" {message.count:,} times" if message.count > 1 else "")
    if message.triggers:
        most, *others = message.triggers
        text += f": {most}" + (" and others" if others else "")
    return f"[test] {text}" if message.mode == "test" else text


def _lines(message: Message) -> list[str]:
    lines = [_line(item) for item in message.items]
    if (unlisted := message.count - len(message.items)) > 0:
        lines.append(f"… and {unlisted:,} more.")
    if message.count > 1 and message.triggers:
        lines += ["", *(f"{name}: {count:,}" for name, count in message.triggers.items())]
        if (others := message.count - sum(message.triggers.values())) > 0:
            lines.append(f"Other triggers: {others:,}")
    return lines


def _line(item: Occurrence) -> str:
    """One line whatever its text holds, so that no error can pass for another occurrence."""
    facts = {"trigger": item.trigger, "run": item.run_id, "key": item.key, "step": item.step}
    where = ", ".join((item.at, *(f"{name} {value}" for name, value in facts.items() if value)))
    what = " ".join(filter(None, (item.detail, item.counts and data.excerpt(data.as_text(item.counts), 1000))))
    return one_line(f"{where}: {what}" if what else where)
