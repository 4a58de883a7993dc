"""The messages and notices that a step causes."""

from typing import NamedTuple

from hairspring_core.runs.outcomes import Effect


class Notification(NamedTuple):
    """fn.notification."""

    run_id: int
    trigger_id: int
    key: str | None
    step: str
    contacts: list[str]
    wording: str


class NewNotice(NamedTuple):
    """fn.new_notice."""

    run_id: int
    trigger_id: int
    is_test: bool
    kind: str
    step: str
    detail: str
    counts: str


def notify_contacts(notification: Notification) -> Effect:
    return Effect("notify_contacts", notification, "notices")


def raise_notice(notice: NewNotice) -> Effect:
    return Effect("raise_notices", notice, "notices")
