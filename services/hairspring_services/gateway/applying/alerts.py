"""The SQL that writes alerts. The caller owns the transaction."""

from datetime import timedelta

from hairspring.definitions.alerts import OF_NO_TRIGGER
from hairspring.definitions.fields import listed
from hairspring.store.database import Connection
from hairspring.values import data
from hairspring.values.times import parse_duration
from hairspring_services.gateway.applying.changes import Changes


async def write(connection: Connection, changes: Changes) -> None:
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
        """with added as (insert into hairspring.alerts select * from unnest($1::hairspring.alerts[]))
           insert into hairspring.watches select * from unnest($2::hairspring.watches[])""",
        rows,
        list(watches),
    )
