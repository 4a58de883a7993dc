"""The SQL that writes alerts. The caller owns the transaction."""

from datetime import timedelta

from hairspring_core.definitions.alerts import OF_NO_TRIGGER
from hairspring_core.definitions.fields import listed
from hairspring_core.store.database import Database
from hairspring_core.values import data
from hairspring_core.values.times import parse_duration
from hairspring_services.gateway.applying.changes import Changes


async def write(connection: Database, changes: Changes) -> None:
    alerts = {name: changes.definitions.alerts[name] for name in changes.names("alerts")}
    if outdated := [*alerts, *changes.deleted_names("alerts")]:
        await connection.execute("delete from hairspring.alerts where name = any($1)", outdated)
    if not alerts:
        return
    rows = [
        (
            name,
            sorted(set(listed(alert.to))),
            data.encode({"subject": alert.subject, "heading": alert.heading}).decode(),
            timedelta(seconds=parse_duration(alert.digest)),
        )
        for name, alert in alerts.items()
    ]
    watches = {
        (event, mode == "test", trigger, name)
        for name, alert in alerts.items()
        for event, mode in alert.watches
        for trigger in listed("" if event in OF_NO_TRIGGER else alert.triggers or "")
    }
    await connection.execute(
        """with added as (insert into hairspring.alerts select * from unnest($1::fn.alert[]))
           insert into hairspring.alert_subscriptions select * from unnest($2::fn.alert_subscription[])""",
        rows,
        list(watches),
    )
