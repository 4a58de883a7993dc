"""Calendars, and the days that they close."""

from datetime import UTC, date, datetime

import msgspec
from aiohttp import web

from hairspring_core import clock
from hairspring_core.definitions.calendars import Calendar
from hairspring_core.messages.api import Page
from hairspring_core.messages.overview import CalendarView, CalendarYear, DayOff
from hairspring_core.schedules.public_holidays import public_holidays
from hairspring_core.store.definitions.reading import calendar_spec, calendars
from hairspring_core.timing.calendars import WorkingDays
from hairspring_core.values import data
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.unreadable import cannot_read
from hairspring_services.gateway.views.paging import paged
from hairspring_services.gateway.web import PAGING, Refusal, name_of, number, page_size, parameter


async def list_calendars(gateway: Gateway, request: web.Request) -> Page[CalendarView]:
    """Calendars, by name."""
    size = page_size(request)
    rows = await calendars(gateway.database, parameter(request, "cursor") or "", size + 1)
    return paged(rows, size, "name", lambda row: CalendarView(row.name, row.owner, row.triggers, msgspec.Raw(row.spec)))


async def show(gateway: Gateway, request: web.Request) -> CalendarYear:
    """One calendar's days off in a year, each with its reason."""
    name, year = (
        name_of(request),
        number(parameter(request, "year"), "year", datetime.fromtimestamp(clock.now(), UTC).year, 9999),
    )
    if (spec := await calendar_spec(gateway.database, name)) is None:
        raise Refusal(404, f"There is no calendar {name!r}.")
    try:
        calendar = data.decode_as(spec, Calendar)
    except msgspec.DecodeError as error:
        raise cannot_read(("calendars", name), error) from None
    working, weekdays = WorkingDays(calendar), WorkingDays(Calendar(weekends=calendar.weekends))
    holidays = public_holidays(calendar.country, calendar.subdivision, year) if calendar.country else {}
    days = range(date(year, 1, 1).toordinal(), date(year, 12, 31).toordinal() + 1)
    off = [
        DayOff(
            date.fromordinal(day).isoformat(),
            "holiday" if day in holidays else "listed" if weekdays.includes(day) else "weekend",
            holidays.get(day),
        )
        for day in days
        if not working.includes(day)
    ]
    return CalendarYear(name, year, len(days) - len(off), off)


ROUTES = [
    Route("GET", "/v1/calendars", list_calendars, Page[CalendarView], query=PAGING),
    Route("GET", "/v1/calendars/{name}", show, CalendarYear, query={"year": "This year unless given."}),
]
