from datetime import date

import pytest

from hairspring_core.definitions.calendars import Calendar
from hairspring_core.schedules.calendar_files import read_calendar_file
from hairspring_core.timing.calendars import WorkingDays
from unit.schedules.building import spec

DAYS = ["2027-05-01", "2027-12-24"]
CLOSURE = {"from": "2027-12-24", "to": "2027-12-31"}


def ics(*events, head=""):
    body = "".join("BEGIN:VEVENT\n" + "\n".join(event.split()) + "\nEND:VEVENT\n" for event in events)
    return f"BEGIN:VCALENDAR\n{head}{body}END:VCALENDAR\n".replace("\n", "\r\n").encode()


@pytest.mark.parametrize(
    "text",
    [
        "2027-05-01\n2027-12-24",
        "\ufeffdate,name\r\n2027-05-01,May Day\r\n2027-12-24,Christmas Eve\r\n",
        "Holidays 2027;\n;\nName;Datum\nMai, erster;01.05.2027\n\n;\nHeiligabend;24.12.2027\n",
        "2027 holidays\nExported:,2026-11-03\nname\tdate\nMay Day\t5/1/27\nChristmas Eve\t12/24/27\n".replace(
            ",", "\t"
        ),
        "May 1, 2027\nFriday, December 24th, 2027\n",
        'Feiertag,Tag\nMai,1-May-27\n"Heilig\nabend",24 Dec 2027\n',
        "#,date,days\n---,---,---\n1,2027-05-01,1\n2,2027-12-24,1\nTotal,,2\n",
        "# closed\n20270501\n2027/12/24 00:00:00\n",
        "id,date,last updated\n1,2027-05-01,2026-01-01\n2,2027年12月24日,2026-01-01\n",
        "date,name\n2027-05-01,May Day\ndate,name\n2027-12-24,Eve\n",
    ],
)
def test_tables_as_people_export_them(text):
    assert read_calendar_file("days.csv", text.encode()) == {"dates": DAYS, "yearly": []}


def test_names_in_another_encoding_do_no_harm():
    assert read_calendar_file("days.csv", "2027-05-01;Fête\n2027-12-24;Noël".encode("cp1252"))["dates"] == DAYS


@pytest.mark.parametrize(
    "text",
    [
        "name,from,to\nMay,2027-05-01,\nWinter,2027-12-24,2027-12-31",
        "End date;Start date\n01/05/2027;01/05/2027\n31/12/2027;24/12/2027",
        "2027-05-01\n2027-12-24,2027-12-31",
        "2027-05-01\n24 Dec 2027 – 31 Dec 2027",
        "Subject,Start Date,Start Time,End Date,End Time,Reminder Date\n"
        "May,5/1/2027,12:00:00 AM,5/2/2027,12:00:00 AM,4/30/2027\n"
        "Winter,12/24/2027,12:00:00 AM,1/1/2028,12:00:00 AM,12/23/2027",
    ],
)
def test_ranges_in_tables(text):
    assert read_calendar_file("days.csv", text.encode())["dates"] == ["2027-05-01", CLOSURE]


def test_a_heading_settles_the_order_and_a_date_without_a_year_is_yearly():
    assert read_calendar_file("a.csv", b"Date (DD/MM/YYYY)\n01/05/2027")["dates"] == ["2027-05-01"]
    assert read_calendar_file("a.csv", b"12-24\n05-01")["yearly"] == ["05-01", "12-24"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date\n01/01/2027\n01/05/2027", "a.csv, line 3: '01/05/2027' could be 2027-05-01 or 2027-01-05; write"),
        ("24/12/2027\n12/31/2027", "line 1: '24/12/2027' has the day first, but '12/31/2027' on line 2"),
        ("2027-02-30", "line 1: '2027-02-30' is not a day that exists"),
        ("2027-05-0l\n2027-12-24", "line 1: '2027-05-0l' is not a date"),
        ("Mon 3 Mai 2027\n2027-12-24", "line 1: 'Mon 3 Mai 2027' is not a date"),
        ("date,name\nsoon,Outing\n2027-12-24,Eve", "line 2: 'soon' is not a date"),
        ("date,name\nstart of May,Outing\n2027-12-24,Eve", "line 2: 'start of May' is not a date"),
        ("date,name\n2027-12-24,Eve\n,Outing", "line 3: 'Outing' has no date"),
        ("2027-12-24\n#team outing,2027-05-01", "line 2: '#team outing' begins a comment that has a date"),
        ("date\n46508", "line 2: '46508' is not a date that can be read; format the column"),
        ("date\n27-12-24", "line 2: '27-12-24' is not a date"),
        ("from,to\n2027-12-24,open", "line 2: 'open' is not a date"),
        ("from,to\n2027-12-24,2027-12-01", "line 2: '2027-12-01' ends before it begins"),
        ("date,observed\n2027-12-25,2027-12-27", "line 1: 'date, observed' are all columns of dates"),
        ('2027-05-01,"May\n2027-12-24,Eve', "line 1: '2027-12-24,Eve' is inside a quotation"),
        ("date,name\n", "a.csv holds no dates"),
        ("", "a.csv holds no dates"),
    ],
)
def test_tables_that_are_refused(text, message):
    with pytest.raises(ValueError) as refusal:
        read_calendar_file("a.csv", text.encode())
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("event", "dates"),
    [
        ("DTSTART;VALUE=DATE:20271224", ["2027-12-24"]),
        ("DTSTART;VALUE=DATE:20271224 DTEND;VALUE=DATE:20271225", ["2027-12-24"]),
        ("DTSTART;VALUE=DATE:20271224 DTEND;VALUE=DATE:20271224", ["2027-12-24"]),
        ("DTSTART;VALUE=DATE:20271224 DTEND;VALUE=DATE:20280101", [CLOSURE]),
        ("DTSTART:20271224 DURATION:P8D BEGIN:VALARM DURATION:PT5M END:VALARM", [CLOSURE]),
        ("DTSTART;TZID=Asia/Tokyo:20271224T000000 DTEND;TZID=Asia/Tokyo:20271231T120000", [CLOSURE]),
        ("DTSTART:20271125 RRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH;COUNT=2", ["2027-11-25", "2028-11-23"]),
        ("DTSTART:20270501 RRULE:FREQ=DAILY;UNTIL=20270503 EXDATE:20270502,20270503 RDATE:20271224", DAYS),
        ("DTSTART:20270501 RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30", ["2027-05-01"]),
        (
            "DTSTART;TZID=Asia/Tokyo:20270501T080000 RRULE:FREQ=DAILY;UNTIL=20270501T230000Z",
            ["2027-05-01", "2027-05-02"],
        ),
    ],
)
def test_events(event, dates):
    assert read_calendar_file("a.ics", ics(event)) == {"dates": dates, "yearly": []}


def test_cancelled_and_moved_occurrences():
    content = ics(
        "UID:a DTSTART:20270501 RRULE:FREQ=WEEKLY;COUNT=3",
        "UID:a RECURRENCE-ID:20270508 DTSTART:20270508 STATUS:CANCELLED",
        "UID:a RECURRENCE-ID:20270515 DTSTART:20271224",
        "UID:b DTSTART:20270601 STATUS:CANCELLED",
    )
    assert read_calendar_file("a.ics", content)["dates"] == DAYS


def test_times_in_utc_are_read_in_the_zone_of_the_file():
    content = ics("DTSTART:20271223T230000Z DTEND:20271231T230000Z", head="X-WR-TIMEZONE:Europe/Berlin\n")
    assert read_calendar_file("a.ics", content)["dates"] == [CLOSURE]


def test_endless_events_make_a_calendar():
    content = ics(
        "DTSTART:20201231 DTEND:20210102 RRULE:FREQ=YEARLY", "DTSTART:20200525 RRULE:FREQ=YEARLY;BYMONTH=5;BYDAY=-1MO"
    )
    written = read_calendar_file("download", content)
    assert written["yearly"] == ["01-01", "12-31"]
    working_days = WorkingDays(spec(Calendar, written))
    assert [working_days.includes(date(2060, 5, day).toordinal()) for day in (24, 31)] == [True, False]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ics("DTSTART:20271324"), "a.ics, line 3: 'DTSTART:20271324' cannot be read"),
        (ics("SUMMARY:Outing"), "line 2: 'BEGIN:VEVENT' is an event with no DTSTART"),
        (ics("DTSTART:20271224 DTEND:20271201"), "line 4: 'DTEND:20271201' ends the event before"),
        (ics("DTSTART:20271224 RRULE:FREQ=OFTEN"), "line 4: 'RRULE:FREQ=OFTEN' cannot be read"),
        (ics("DTSTART:20271223T230000Z DTEND:20271224T230000Z"), "is in UTC"),
        (ics("DTSTART:20271224")[:-28], "line 2: 'BEGIN:VEVENT' has no END"),
        (ics(*["DTSTART:20200101 RRULE:FREQ=DAILY"] * 2), "past 50,000 dates"),
        (b"<html>Sign in</html>", "a.ics holds no dates"),
    ],
    ids=range(8),
)
def test_events_that_are_refused(content, message):
    with pytest.raises(ValueError) as refusal:
        read_calendar_file("a.ics", content)
    assert message in str(refusal.value)


@pytest.mark.parametrize("zones", [("Asia/Tokyo", "America/New_York"), ("", "Asia/Tokyo")])
def test_a_time_in_utc_falls_on_its_day_in_the_calendars_zone(zones):
    def days(start, end):
        content = f"BEGIN:VCALENDAR\nBEGIN:VEVENT\nDTSTART:{start}\nDTEND:{end}\nEND:VEVENT\nEND:VCALENDAR"
        return read_calendar_file("off.ics", content.encode(), *zones)["dates"]

    assert days("20270511T150000Z", "20270511T230000Z") == ["2027-05-12"]
    assert days("20270511T000000Z", "20270512T000000Z") == ["2027-05-11"]
