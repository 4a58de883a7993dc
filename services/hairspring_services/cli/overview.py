"""The `status`, `upcoming` and `calendars` commands."""

from argparse import Namespace
from typing import Final

from hairspring.client import Client
from hairspring_services.cli.output import count, print_json, print_list, print_table

_COUNTED: Final = ("events", "fired", "succeeded", "failed", "stopped", "expired", "skipped")


async def status(arguments: Namespace) -> None:
    async with Client() as client:
        overview, services = await client.overview(arguments.period), await client.services()
    if arguments.json:
        return print_json({**overview, "services": services})
    rows = [
        (service["name"], service["state"], ", ".join(f"{r['address']} {r['state']}" for r in service["replicas"]))
        for service in services
    ]
    print_table(("SERVICE", "STATE", "REPLICAS"), rows)
    totals = ", ".join(f"{sum(sample[name] for sample in overview['samples']):,} {name}" for name in _COUNTED)
    print(f"\nIn the last {arguments.period}: {totals}.")
    waiting = f"{count(overview['unfinished'], 'unfinished run')}, {count(overview['unread'], 'unread event')}"
    print(f"Now: {waiting}, a lag of {overview['lag']:.1f} s.")
    for use in overview["limits"]:
        print(f"Shared limit {use['name']}: {use['used']:,} of {use['limit']:,} used.")
    return None


async def upcoming(arguments: Namespace) -> None:
    async with Client() as client:
        week = await client.upcoming()
    if arguments.json:
        return print_json(week)
    print_list(week["next"], False, {"AT": "at", "TRIGGER": "trigger"}, "No schedule is due to fire.")
    print(f"\n{count(sum(week['hours']), 'firing')} in the week from {week['start']}.")
    return None


async def list_calendars(arguments: Namespace) -> None:
    async with Client() as client:
        items = [item async for item in client.calendars(limit=arguments.limit)]
    print_list(items, arguments.json, {name.upper(): name for name in ("name", "owner", "triggers")}, "No calendars.")


async def show_calendar(arguments: Namespace) -> None:
    async with Client() as client:
        year = await client.calendar(arguments.name, year=arguments.year)
    if arguments.json:
        return print_json(year)
    days = [day for day in year["days_off"] if day["reason"] != "weekend"]
    print_list(days, False, {"DATE": "date", "REASON": "reason", "NAME": "name"}, "No holidays or listed days.")
    print(f"\n{year['year']} has {count(year['working_days'], 'working day')}.")
    return None
