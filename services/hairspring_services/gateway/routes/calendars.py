"""Calendars, and the days that they close."""

from datetime import UTC, date, datetime

import msgspec
from aiohttp import web

from hairspring_core.definitions.calendars import Calendar
from hairspring_core.messages.api import Page
from hairspring_core.messages.overview import CalendarView, CalendarYear, DayOff
from hairspring_core.schedules.public_holidays import public_holidays
from hairspring_core.timing.calendars import WorkingDays
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.views.paging import paged
from hairspring_services.gateway.web import PAGING, Refusal, name_of, number, page_size, parameter

_PAGE = """
    select d.name, d.owner, coalesce(used.count, 0), d.spec from hairspring.definitions d
    left join (select calendar, count(*) from hairspring.triggers where deleted_at is null group by 1) used on used.calendar = d.name
    where d.section = 'calendars' and d.name > $1 order by d.name limit $2"""


async def list_calendars(gateway: Gateway, request: web.Request) -> Page[CalendarView]:
    """Calendars, by name."""
    size = page_size(request)
    rows = await gateway.database.fetch(_PAGE, parameter(request, "cursor") or "", size + 1)
    return paged(rows, size, "name", lambda row: CalendarView(row[0], row[1], row[2], msgspec.Raw(row[3])))


async def show(gateway: Gateway, request: web.Request) -> CalendarYear:
    """One calendar's days off in a year, each with its reason."""
    name, year = name_of(request), number(parameter(request, "year"), "year", datetime.now(UTC).year, 9999)
    query = "select spec from hairspring.definitions where section = 'calendars' and name = $1"
    if (spec := await gateway.database.fetchval(query, name)) is None:
        raise Refusal(404, f"There is no calendar {name!r}.")
    calendar = msgspec.json.decode(spec, type=Calendar)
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
