"""plan."""

from argparse import Namespace
from itertools import zip_longest

from hairspring.client import Client
from hairspring.types import Difference, PlannedSchedule, Simulated, TriggerPlan
from hairspring_services.cli.applying import locating
from hairspring_services.cli.files import read_sources
from hairspring_services.cli.output import count, print_json, print_table, printable

_LABELS = {"gained": "would also fire for", "lost": "would not fire for", "altered": "other key or inputs for"}
_NO_SCHEDULE: PlannedSchedule = {"in_words": "no schedule", "firings": []}


async def plan(arguments: Namespace) -> None:
    sources = read_sources(arguments.path)
    options = {name: getattr(arguments, name) for name in ("since", "owner", "prune", "limit")}
    async with Client() as client:
        with locating(sources):
            result = await client.plan(sources.document, **options)
    if arguments.json:
        print_json(result)
        return
    if triggers := result["triggers"]:
        rows = (
            (
                one["name"],
                one["change"],
                _number(one["runs"]),
                _firings(one["applied"]),
                _firings(one["edited"]),
                _change(one),
            )
            for one in triggers
        )
        print_table(("TRIGGER", "CHANGE", "REAL RUNS", "APPLIED FIRES", "EDITED FIRES", "DIFFERENCE"), rows)
    if rest := result["compared"] - len(triggers):
        print(f"And {rest:,} more; raise --limit to see them.")
    for trigger in triggers:
        if trigger["change"] != "unchanged" or _change(trigger):
            _print_details(trigger)
    print(f"\nOver {count(result['events'], 'event')} since {result['since'][:19]}Z,", end=" ")
    print(
        f"{result['differing']:,} of {count(result['compared'], 'trigger')} would fire differently. Nothing was changed."
    )
    for note in result["notes"]:
        print(printable(note))


def _number(number: int | None) -> str:
    return "-" if number is None else f"{number:,}"


def _firings(side: Simulated | None) -> str:
    return _number(side["firings"] if side else None)


def _differences(trigger: TriggerPlan) -> dict[str, Difference]:
    every = {"gained": trigger["gained"], "lost": trigger["lost"], "altered": trigger["altered"]}
    return {name: difference for name, difference in every.items() if difference and difference["count"]}


def _schedules(trigger: TriggerPlan) -> tuple[PlannedSchedule, PlannedSchedule]:
    return trigger["applied_schedule"] or _NO_SCHEDULE, trigger["edited_schedule"] or _NO_SCHEDULE


def _change(trigger: TriggerPlan) -> str:
    parts = [f"{difference['count']:,} {name}" for name, difference in _differences(trigger).items()]
    before, after = (schedule["firings"] for schedule in _schedules(trigger))
    return ", ".join(parts + ["schedule moves"] * (before != after))


def _print_details(trigger: TriggerPlan) -> None:
    rows = []
    for name, difference in _differences(trigger).items():
        ids = ", ".join(example["event_id"] for example in difference["examples"])
        more = difference["count"] - len(difference["examples"])
        rows.append((_LABELS[name], f"{ids}, and {more:,} more" if more else ids))
    for side in ("applied", "edited"):
        if tally := trigger[side]:
            counts = {**tally["dropped"], "cancelling": tally["cancellations"], "still held": tally["held"]}
            if listed := ", ".join(f"{number:,} {what}" for what, number in counts.items() if number):
                rows.append((f"{side}, no run for", listed))
            if tally["failures"]:
                rows.append((f"{side}: would fail", f"{count(tally['failures'], 'run')}, as in: {tally['error']}"))
    if trigger["source"] in ("poll", "queue", "activity"):
        rows.append(("not compared", f"what comes from its {trigger['source']} source is not retained"))
    if trigger["state"] in ("disabled", "paused"):
        rows.append((f"is {trigger['state']}", "and stays so; both sides are shown as if it were enabled"))
    schedules = _schedules(trigger)
    if schedules[0] != schedules[1]:
        before, after = (schedule["in_words"] for schedule in schedules)
        rows += [("schedule", before)] if before == after else [("applied", before), ("edited", after)]
    if rows:
        print(f"\n{printable(trigger['name'])}")
        print_table((), rows, "  ")
    if schedules[0] != schedules[1]:
        columns = (schedule["firings"] for schedule in schedules)
        print_table(("APPLIED", "EDITED"), zip_longest(*columns), "  ")
