"""Writes applied alerts."""

from datetime import timedelta
from typing import NamedTuple

from hairspring_core.store.database import Database


class NewAlert(NamedTuple):
    """fn.alert."""

    name: str
    contacts: list[str]
    wording: str
    every: timedelta


class Subscription(NamedTuple):
    """fn.alert_subscription."""

    kind: str
    is_test: bool
    trigger: str
    alert: str


async def delete_alerts(database: Database, names: list[str]) -> None:
    await database.execute("delete from hairspring.alerts where name = any($1)", names)


async def add_alerts(database: Database, alerts: list[NewAlert], subscriptions: list[Subscription]) -> None:
    await database.execute(
        """with added as (insert into hairspring.alerts select * from unnest($1::fn.alert[]))
           insert into hairspring.alert_subscriptions select * from unnest($2::fn.alert_subscription[])""",
        *(alerts, subscriptions),
    )
