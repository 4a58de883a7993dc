"""why."""

import sys
from argparse import Namespace
from typing import Final

from hairspring.client import Client
from hairspring.types import EventAnswer, RunAnswer, RunBrief, TriggerAnswer, Why
from hairspring_core.values.errors import UserError
from hairspring_services.cli.output import count, print_findings, print_json, print_table, printable

_KINDS: Final = ("trigger", "run", "event")


def _show_progress(part: Why) -> None:
    done = part["retained"] - part["unsearched"]
    print(f"\rSearched {done:,} of {part['retained']:,} retained events…\033[K", end="", file=sys.stderr, flush=True)


async def why(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in ("kind", "topic", "trigger", "limit", "cursor")}
    is_watched = sys.stderr.isatty()
    async with Client() as client:
        try:
            answer = await client.why(arguments.subject, **options, progress=_show_progress if is_watched else None)
        finally:
            if is_watched:
                print("\r\033[K", end="", file=sys.stderr, flush=True)
    kinds = [kind for kind in _KINDS if answer[kind]]
    if not kinds:
        raise UserError(_nothing(arguments, answer))
    if arguments.json:
        print_json(answer)
        return
    if len(kinds) > 1:
        _say(f"{answer['subject']!r} names more than one thing: {', '.join(kinds)}. Choose one with --kind.")
    gap = "\n" if len(kinds) > 1 else ""
    if trigger := answer["trigger"]:
        print(end=gap)
        _print_trigger(trigger)
    if run := answer["run"]:
        print(end=gap)
        _print_run(run)
    if event := answer["event"]:
        print(end=gap)
        _print_event(event)
    if topics := answer.get("other_topics"):
        print()
        _say(f"Other events have this id, on {', '.join(topics)}. For one of those, add: --topic {topics[0]}")
    if answer["next"] and event and "duplicate" in event["outcomes"]:
        print(f"\nFor the earlier event with this id, add: --cursor {answer['next']}")
    elif answer["next"] and event and not event["outcomes"] and not topics:
        print(f"\nTo look further back for another event with this id, add: --cursor {answer['next']}")


def _nothing(arguments: Namespace, answer: Why) -> str:
    what = arguments.kind or "trigger, run or retained event"
    searched = f" Searched {count(answer['retained'], 'event')}." if arguments.kind in (None, "event") else ""
    return f"No {what} is known as {answer['subject']!r}.{searched}"


def _say(text: str) -> None:
    print(printable(text))


def _print_runs(heading: str, runs: list[RunBrief], indent: str = "  ") -> None:
    if runs and heading:
        print(f"\n{heading}")
    print_table((), ((run["id"], run["created_at"], run["state"], run["reason"]) for run in runs), indent)


def _print_event(answer: EventAnswer) -> None:
    event = answer["event"]
    way = f", through the webhook {event['webhook']}" if event["webhook"] else ""
    _say(f"Event {event['id']} on {event['topic']}, at {event['arrived_at']}{way}")
    _say(answer["summary"])
    if answer["near_topics"]:
        _say(f"Triggers listen to topics like it: {', '.join(answer['near_topics'])}")
    for verdict in answer["verdicts"]:
        through = "" if verdict["through"] == "source" else f" ({verdict['through']})"
        changed = " (The trigger has changed since.)" if verdict["changed_since"] else ""
        print()
        _say(f"{verdict['trigger']}{through}: {verdict['outcome'].replace('_', ' ')}: {verdict['detail']}.{changed}")
        print_findings(verdict["tests"])
        _print_runs("", verdict["runs"])
    if rest := sum(answer["outcomes"].values()) - len(answer["verdicts"]):
        counts = ", ".join(f"{number:,} {outcome.replace('_', ' ')}" for outcome, number in answer["outcomes"].items())
        print(f"\nAnd {rest:,} more; in all {counts}. See one with --trigger NAME, or more with --limit.")


def _print_run(answer: RunAnswer) -> None:
    _say(f"Run {answer['run']['id']} of {answer['trigger']}")
    _say(answer["summary"])
    times = {
        "Waits until": answer["until"],
        "Expires unless started by": answer["expires_at"],
        "Is stopped at": answer["stops_at"],
    }
    rows = [("Caused by", answer["cause"]), *((label, time) for label, time in times.items() if time)]
    for label, steps in (("Waiting step", answer["waiting_steps"]), ("Failed step", answer["failed_steps"])):
        rows += [(label, f"{step['step']} ({step['kind']}) {step['error'] or ''}") for step in steps]
    print_table((), rows, "  ")
    _print_runs("Ahead of it", answer["ahead"])


def _print_trigger(answer: TriggerAnswer) -> None:
    trigger = answer["trigger"]
    _say(f"Trigger {trigger['name']}")
    for line in (answer["summary"], *answer["notes"]):
        _say(line)
    facts = {
        "Schedule": trigger["schedule"],
        "Last fired for": trigger["last_fired_for"],
        "Last polled at": trigger["last_polled_at"],
        "Runs": ", ".join(f"{number:,} {state}" for state, number in trigger["runs"].items() if number) or "none yet",
        "Open windows": answer["open_windows"] and f"{answer['open_windows']:,}",
        "Next window due": answer["next_window_at"],
    }
    print_table((), (fact for fact in facts.items() if fact[1]), "  ")
    _print_runs("Recent firings", answer["recent_runs"])
    _print_runs("Earlier failures", [run for run in answer["failed_runs"] if run not in answer["recent_runs"]])
    if drops := answer["drops"]:
        print("\nRecent drops")
        print_table((), ((one["dropped_at"], one["event_id"], one["reason"], one["detail"]) for one in drops), "  ")
    if incidents := answer["incidents"]:
        print("\nRecent incidents")
        print_table((), ((one["raised_at"], one["kind"], one["detail"]) for one in incidents), "  ")
    if answer["latest_event"]:
        print("\nThe latest on its topics:")
        _print_event(answer["latest_event"])
