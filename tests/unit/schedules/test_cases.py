import json

import pytest

from hairspring_core.definitions.schedules import Schedule
from hairspring_core.timing.words import describe
from hairspring_core.values.times import parse_instant
from support.cases import outside_cases
from unit.schedules.building import firings, refusals, spec, timetable

CASES = [json.loads(line) for line in outside_cases("schedules.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_reference_case(case):
    context = {"applied": case["after"], "calendar": case.get("calendar"), "off_days": case.get("off_days", "skip")}
    assert bool(refusals(case["schedule"], **context)) == case.get("error", False)
    if "next" in case:
        table, expected = timetable(case["schedule"], **context), case["next"]
        assert firings(table, case["after"], len(expected) + case.get("complete", 0)) == expected
        after, through = parse_instant(case["after"]), parse_instant(expected[-1])
        assert (table.count(after, through), table.last(after, through)) == (len(expected), through)
        assert str(table.zone) in describe(spec(Schedule, case["schedule"]), "UTC")
