from datetime import UTC, datetime, time, timedelta
from functools import cache
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

from dateutil.rrule import rrulestr
from hypothesis import given, settings
from hypothesis import strategies as st

from unit.schedules.brute_force import DAY, NAMES, QUARTER, Clock, matches_form
from unit.schedules.building import timetable

CHANGES = [
    ("America/New_York", "2027-03-14"),
    ("America/New_York", "2027-11-07"),
    ("Europe/Dublin", "2027-10-31"),
    ("Australia/Lord_Howe", "2027-10-03"),  # by half an hour
    ("Australia/Lord_Howe", "2027-04-04"),
    ("Pacific/Chatham", "2027-09-26"),
    ("America/Santiago", "2026-09-06"),  # no midnight
    ("America/Havana", "2026-11-01"),  # two midnights
    ("Asia/Beirut", "2026-10-25"),  # back into the day before
    ("America/Nuuk", "2027-03-28"),  # a gap that ends the day
    ("Antarctica/Troll", "2027-03-28"),  # by two hours
    ("Africa/Cairo", "2027-04-30"),  # on a weekday
    ("Asia/Kathmandu", "2028-02-29"),
]
WEEK = 7 * 86400


def some(values, most=4):
    return st.lists(st.sampled_from(values), min_size=1, max_size=most, unique=True).map(sorted)


def commas(values):
    return ",".join(map(str, values))


HOURS, MINUTES = [0, 1, 2, 3, 4, 12, 22, 23], [0, 15, 30, 45]
TIMES = [f"{hour:02}:{minute:02}" for hour in HOURS for minute in MINUTES]
WEEKDAYS = st.just(NAMES) | some(NAMES)


@cache
def clock_around(zone, day):
    middle = int(datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp())
    return Clock(ZoneInfo(zone), middle - 4 * WEEK, middle + 4 * WEEK), middle


def cron(draw, clock, start, is_working):
    hours, minutes = draw(st.just(range(24)) | some(HOURS)), draw(some(MINUTES))
    days, weekdays = draw(st.none() | some(range(1, 32), 12)), draw(st.none() | some(range(7)))
    if draw(st.booleans()) and not (days and weekdays):
        day_fields = f"? * {commas((n + 1) % 7 + 1 for n in weekdays)}" if weekdays else f"{commas(days or '*')} * ?"
        text = f"0 {commas(minutes)} {commas(hours)} {day_fields}"
    else:
        week = commas(n + 1 for n in weekdays) if weekdays else "*"
        text = f"{commas(minutes)} {commas(hours)} {commas(days or '*')} * {week}"

    def matches(wall, _=None):
        on_day = not (days or weekdays) or wall.day in (days or ()) or wall.weekday() in (weekdays or ())
        return on_day and wall.hour in hours and wall.minute in minutes

    return {"cron": text}, clock.elapsed(matches) if len(hours) == 24 else clock.fixed(matches)


def every(draw, clock, start, is_working):
    step, weekdays = draw(st.sampled_from([1, 3, 4, 7, 40, 96, 100])) * QUARTER, draw(WEEKDAYS)
    written = {"every": f"{step}s"} | ({} if weekdays == NAMES else {"weekdays": weekdays})
    if draw(st.booleans()):
        window = draw(st.lists(st.sampled_from(TIMES), min_size=2, max_size=2, unique=True))
        return written | {"between": window}, clock.windows(*map(time.fromisoformat, window), step, weekdays)
    return written, clock.elapsed(
        lambda w, at: at >= start and (at - start) % step == 0 and NAMES[w.weekday()] in weekdays
    )


def by_period(draw, clock, start, is_working):
    name = draw(st.sampled_from(["daily", "weekly", "monthly"]))
    form = {"at": draw(some(TIMES)), "interval": draw(st.integers(1, 3))}
    if name != "monthly":
        form["weekdays"] = draw(WEEKDAYS)
    else:
        form["offset_days"] = draw(st.integers(-40, 40))
        kinds = st.sampled_from(["weekday", "weekend_day", *["working_day"] * bool(is_working)]) | some(NAMES)
        nth = st.fixed_dictionaries({"nth": st.sampled_from(["first", "third", "last"]), "of": kinds})
        form |= draw(nth | st.fixed_dictionaries({"day": st.integers(1, 31)}))
    return {name: form}, clock.fixed(matches_form(name, form, clock.shown[start].date(), is_working))


def rrule(draw, clock, start, is_working):
    interval, hours, weekdays = draw(st.integers(1, 5)), draw(some(HOURS)), draw(WEEKDAYS)
    text = f"BYHOUR={commas(hours)};BYDAY={commas(name[:2] for name in weekdays)}"

    def allowed(wall):
        return wall.hour in hours and NAMES[wall.weekday()] in weekdays

    if draw(st.booleans()):
        found = clock.elapsed(lambda wall, at: allowed(wall) and (at - start) % (interval * QUARTER) == 0)
        text += f";FREQ=MINUTELY;INTERVAL={interval * 15}"
    else:
        first = clock.shown[start]
        found = clock.fixed(
            lambda w: allowed(w) and w.minute == first.minute and (w.date() - first.date()).days % interval == 0
        )
        text += f";FREQ=DAILY;INTERVAL={interval}"
    return {"rrule": text}, [(wall, instant) for wall, instant in found if instant >= start]


@settings(max_examples=1000)
@given(st.data())
def test_a_timetable_agrees_with_brute_force(data):
    draw = data.draw
    zone, day = draw(st.sampled_from(CHANGES))
    clock, middle = clock_around(zone, day)
    start, horizon = middle + draw(st.integers(-900, 100)) * QUARTER, middle + 2 * WEEK
    calendar = is_working = None
    off_days = draw(st.sampled_from(["skip", "next", "previous"]))
    if draw(st.booleans()):
        closed = [str(clock.shown[middle].date() + DAY * n) for n in draw(some(range(-4, 5), 3))]
        calendar = {"dates": closed, "weekends": draw(st.booleans())}

        def is_working(day):
            return str(day) not in closed and not (calendar["weekends"] and day.weekday() >= 5)

    written, found = draw(st.sampled_from([cron, every, by_period, rrule]))(draw, clock, start, is_working)
    written |= {"timezone": zone, "start_at": datetime.fromtimestamp(start, UTC).isoformat()}
    instants = clock.on_working_days(found, is_working, off_days) if calendar else (instant for _, instant in found)
    expected = sorted({instant for instant in instants if start <= instant <= horizon})
    if end_after := draw(st.none() | st.integers(1, 60)):
        written["end_after"], expected = end_after, expected[:end_after]
    table = timetable(written, start - 1, calendar, off_days)

    after = middle + draw(st.integers(-300, 200)) * QUARTER + draw(st.sampled_from([0, -0.5, 1]))
    through = min(horizon, after + draw(st.integers(0, 1000)) * QUARTER)
    inside = [instant for instant in expected if after < instant <= through]
    assert list(takewhile(lambda instant: instant <= through, table.after(after))) == inside
    assert (table.count(after, through), table.last(after, through)) == (len(inside), max(inside, default=None))
    assert list(takewhile(lambda instant: instant <= horizon, table.after(0))) == expected

    bounded = timetable(
        written | {"end_by": datetime.fromtimestamp(horizon, UTC).isoformat()}, start - 1, calendar, off_days
    )
    hours = (sum(later < first + 3600 for later in expected[at : at + 5]) for at, first in enumerate(expected))
    assert bounded.most_per_hour() == max(hours, default=0)
    assert bool(list(bounded.faults())) == (not expected)


@settings(max_examples=150)
@given(
    st.sampled_from(
        [
            "FREQ=YEARLY;BYWEEKNO=2,20,-3;BYDAY=MO,SU",
            "FREQ=YEARLY;BYYEARDAY=60,-1,366",
            "FREQ=YEARLY;BYDAY=-2FR,10TU",
            "FREQ=YEARLY;BYDAY=MO,TU;BYSETPOS=1,-1,50",
            "FREQ=YEARLY;BYMONTHDAY=31",
            "FREQ=MONTHLY",
            "FREQ=MONTHLY;BYDAY=SA,SU;BYHOUR=6,18;BYSETPOS=3,-2",
            "FREQ=WEEKLY;BYMONTH=1,12;BYDAY=SU,WE",
            "FREQ=DAILY;BYHOUR=1,2,3;BYSETPOS=-1",
            "FREQ=HOURLY;BYMINUTE=5,25,45;BYSETPOS=2,3;BYDAY=TH",
            "FREQ=MINUTELY;BYSECOND=0,30;BYMINUTE=0,1,2,3,4,5,6",
            "FREQ=SECONDLY;BYSECOND=0,1,2,3,4,5,6",
        ]
    ),
    st.integers(1, 7),
    st.sampled_from(["MO", "TH", "SU"]),
    st.integers(0, 10**8),
)
def test_rules_agree_with_dateutil_where_it_is_right(rule, interval, week_start, later):
    rule += f";INTERVAL={interval};WKST={week_start};COUNT=20"
    start = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(seconds=later)
    expected = [moment.timestamp() for moment in rrulestr(rule, dtstart=start)]
    table = timetable({"rrule": rule, "start_at": start.isoformat()})
    assert list(islice(table.after(0), 21)) == expected
    assert list(table.after(expected[12])) == expected[13:]
