"""Every command and its options."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from hairspring import __version__
from hairspring.messages.access import Role
from hairspring.messages.control import ACTIONS
from hairspring.messages.overview import PERIODS, SERVICES
from hairspring.runs.states import STATES

_PATH = "a YAML or JSON file, or a folder of them"


def _number(most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (text.isascii() and text.isdigit() and 1 <= int(text) <= most):
            raise ArgumentTypeError(f"takes a whole number from 1 to {most:,}")
        return int(text)

    return read


def _command(group: Any, name: str, handler: str, summary: str, reports: bool = True) -> ArgumentParser:
    parser: ArgumentParser = group.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    parser.set_defaults(handler=handler)
    if reports:
        parser.add_argument("--json", action="store_true", help="print JSON")
    return parser


def _limit(parser: ArgumentParser, default: int | None) -> None:
    parser.add_argument(
        "--limit", type=_number(10**9), default=default, help=f"at most this many (default: {default or 'all'})"
    )


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="hairspring", description="Run workflows when things happen: once, in order, within limits."
    )
    parser.add_argument("--version", action="version", version=f"hairspring {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    _add_serving(commands)
    _add_definitions(commands)

    emit = _command(commands, "emit", "events:emit", "publish an event")
    emit.add_argument("topic")
    emit.add_argument("data", nargs="?", default="{}", help="JSON, or - for JSON Lines on standard input")
    emit.add_argument("--id", help="the event's id; with several lines, their ids are ID-1, ID-2 and so on")

    _add_answers(commands)
    _add_triggers(commands)
    _add_runs(commands)
    _add_records(commands)
    _add_queues(commands)
    _add_workers(commands)
    _add_alerts(commands)
    _add_overview(commands)
    _add_access(commands)
    _limit(
        _command(commands, "incidents", "runs:incidents", "list what an operator must know of, such as lost events"), 20
    )
    return parser


def _add_serving(commands: Any) -> None:
    up = _command(commands, "up", "up.command:up", "run everything on this machine", reports=False)
    up.add_argument("path", nargs="?", type=Path, help=f"definitions to apply: {_PATH}")
    up.add_argument(
        "--data",
        type=Path,
        default=Path(".hairspring"),
        metavar="DIR",
        help="where to keep data (default: .hairspring)",
    )
    up.add_argument("--port", type=_number(65535), default=8470, help="for HTTP (default: 8470)")
    up.add_argument("--nats-port", type=_number(65535), default=4222, metavar="PORT", help="for NATS (default: 4222)")
    _command(commands, "serve", "serving:serve", "run one service", reports=False).add_argument(
        "service", choices=SERVICES
    )
    _command(commands, "migrate", "serving:migrate", "bring the database and the stream up to date")


def _add_definitions(commands: Any) -> None:
    init = _command(commands, "init", "offline:init", "write a starter folder")
    init.add_argument("path", nargs="?", type=Path, default=Path("definitions"), help="(default: definitions)")
    _command(commands, "validate", "offline:validate", "check definitions, offline").add_argument(
        "path", type=Path, help=_PATH
    )

    upcoming = _command(commands, "next", "offline:next_firings", "list when each schedule would fire, offline")
    upcoming.add_argument("path", type=Path, help=_PATH)
    upcoming.add_argument("--after", metavar="INSTANT", help="as if first applied then (default: now)")
    upcoming.add_argument("--count", type=_number(100_000), default=5, metavar="N", help="firings of each (default: 5)")

    test = _command(commands, "test", "offline:test", "try an event against every event trigger, offline")
    test.add_argument("path", type=Path, help=_PATH)
    test.add_argument("--topic", required=True)
    test.add_argument("file", help="the event's data, or - for standard input")

    apply = _command(commands, "apply", "applying:apply", "apply definitions: all of them, or none")
    apply.add_argument("path", type=Path, help=_PATH)
    apply.add_argument("--owner", default="default", metavar="NAME", help="whose entries these are (default: default)")
    apply.add_argument("--prune", action="store_true", help="remove the owner's entries that are not in PATH")
    apply.add_argument("--take-over", action="store_true", help="take entries that another owner applied")
    apply.add_argument("--allow-ended", action="store_true", help="accept schedules that are over, as in an export")
    apply.add_argument("--dry-run", action="store_true", help="print the changes and make none")

    export = _command(commands, "export", "applying:export", "print the applied definitions")
    export.add_argument("--owner", metavar="NAME", help="only this owner's")


def _add_answers(commands: Any) -> None:
    plan = _command(commands, "plan", "plan:plan", "say what edited definitions would have fired, and change nothing")
    plan.add_argument("path", type=Path, help=_PATH)
    plan.add_argument("--since", default="24h", metavar="WHEN", help="a duration back, or an instant (default: 24h)")
    plan.add_argument(
        "--prune", action="store_true", help="as if the owner's entries that are not in PATH were removed"
    )
    plan.add_argument("--owner", default="default", metavar="NAME", help="for --prune (default: default)")
    plan.add_argument("--limit", type=_number(1000), default=50, help="at most this many triggers (default: 50)")

    why = _command(commands, "why", "why:why", "say why something fired, did not fire, or is waiting")
    why.add_argument("subject", metavar="ID_OR_NAME", help="an event's id, a run's id or a trigger's name")
    why.add_argument("--kind", type=str.lower, choices=("event", "run", "trigger"), help="(default: whichever it is)")
    why.add_argument("--topic", metavar="PATTERN", help="look for the event only on this topic, which is quicker")
    why.add_argument("--trigger", metavar="NAME", help="only this trigger's verdict on the event")
    why.add_argument("--limit", type=_number(1000), default=10, help="at most this many verdicts (default: 10)")
    why.add_argument("--cursor", help="search on from where an earlier answer stopped")

    group = commands.add_parser("events", help="list retained events").add_subparsers(metavar="ACTION", required=True)
    listing = _command(group, "list", "events:list_events", "list retained events, newest first")
    listing.add_argument("--topic", metavar="PATTERN", help="may hold the wildcards * and >")
    _limit(listing, 20)


def _add_overview(commands: Any) -> None:
    status = _command(commands, "status", "overview:status", "show services, rates, backlog and lag")
    status.add_argument("--period", choices=PERIODS, default="1h", help="of the counts (default: 1h)")
    _command(commands, "upcoming", "overview:upcoming", "list the next firings of the applied schedules")
    calendars = commands.add_parser("calendars", help="look at calendars").add_subparsers(
        metavar="ACTION", required=True
    )
    _limit(_command(calendars, "list", "overview:list_calendars", "list calendars"), None)
    show = _command(calendars, "show", "overview:show_calendar", "list a calendar's days off")
    show.add_argument("name")
    show.add_argument("--year", type=_number(9999), help="(default: this year)")


def _add_workers(commands: Any) -> None:
    worker = _command(commands, "worker", "workers:serve", "serve a task with any program", reports=False)
    worker.add_argument("--task", action="append", required=True, metavar="NAME", help="may be given several times")
    worker.add_argument("--name", help="the worker's name (default: the host's, and the process id)")
    worker.add_argument("--pool", default="default", help="(default: default)")
    worker.add_argument("--concurrency", type=_number(10_000), default=1, metavar="N", help="at once (default: 1)")
    for option, default, meaning in (
        ("--lease", 10, "of silence after which its tasks are retried"),
        ("--grace", 25, "that tasks get to finish at shutdown"),
    ):
        worker.add_argument(
            option, type=_number(3600), default=default, metavar="N", help=f"seconds {meaning} (default: {default})"
        )
    worker.add_argument("program", nargs="+", metavar="COMMAND", help="after --; it reads JSON and prints JSON")

    group = commands.add_parser("workers", help="list and show workers").add_subparsers(metavar="ACTION", required=True)
    listing = _command(group, "list", "workers:list_workers", "list workers")
    listing.add_argument("--pool")
    _limit(listing, None)
    _command(group, "show", "workers:show", "show one worker").add_argument("name")


def _add_access(commands: Any) -> None:
    _command(commands, "console", "access:console", "print a link that signs in to the console, once")
    group = commands.add_parser("tokens", help="list, create and revoke tokens").add_subparsers(
        metavar="ACTION", required=True
    )
    _limit(_command(group, "list", "access:list_tokens", "list tokens"), None)
    _command(group, "show", "access:show", "show one token, without its secret").add_argument("name")
    _command(group, "revoke", "access:revoke", "end a token and its sessions").add_argument("name")
    create = _command(group, "create", "access:create", "make a token, and print it this once")
    create.add_argument("name")
    create.add_argument("--role", required=True, type=str.lower, choices=get_args(Role))
    create.add_argument("--topic", action="append", help="limits a publisher; takes * and >, and may be repeated")
    create.add_argument("--workflow", action="append", help="what a scheduler's triggers may run; may be repeated")
    create.add_argument("--owner", metavar="NAME", help="whose triggers a scheduler manages (default: its name)")
    create.add_argument("--expires", metavar="WHEN", help="a duration like 90d, or an instant (default: never)")

    audit = _command(commands, "audit", "access:audit", "list who changed or fired what, newest first")
    audit.add_argument("--actor", metavar="NAME", help="a token's name")
    audit.add_argument("--action", help="such as triggers.fire")
    audit.add_argument("--target", help="such as triggers/nightly")
    _limit(audit, 50)


def _add_alerts(commands: Any) -> None:
    group = commands.add_parser("alerts", help="list messages to contacts, and send them again").add_subparsers(
        metavar="ACTION", required=True
    )
    listing = _command(group, "list", "alerts:list_alerts", "list messages to contacts, newest first")
    listing.add_argument("--state", help="collecting, pending, sending, sent or failed")
    listing.add_argument("--contact")
    _limit(listing, 50)
    _command(group, "show", "alerts:show", "show one message").add_argument("id")
    resend = _command(group, "resend", "alerts:resend", "send again what could not be delivered")
    which = resend.add_mutually_exclusive_group(required=True)
    which.add_argument("id", nargs="?")
    which.add_argument("--contact", help="all of this contact's that failed")
    which.add_argument("--all", action="store_true", help="all that failed")


def _add_triggers(commands: Any) -> None:
    group = commands.add_parser("triggers", help="list, show and control triggers").add_subparsers(
        metavar="ACTION", required=True
    )
    listing = _command(group, "list", "triggers:list_triggers", "list triggers")
    listing.add_argument("--search", help="text in the name, workflow, description or labels")
    listing.add_argument("--state")
    listing.add_argument("--source")
    listing.add_argument("--workflow")
    _limit(listing, None)
    _command(group, "show", "triggers:show", "show one trigger").add_argument("name")

    fire = _command(group, "fire", "triggers:fire", "fire a trigger by hand")
    fire.add_argument("name")
    fire.add_argument("--inputs", default="{}", metavar="JSON", help="the workflow's inputs")
    fire.add_argument("--data", default="{}", metavar="JSON", help="stands for the event's data")
    fire.add_argument("--key")
    fire.add_argument("--id", help="firings with the same id get the same run")
    fire.add_argument(
        "--mode",
        type=str.lower,
        choices=("production", "test"),
        default="production",
        help="a test causes no outside effect",
    )
    fire.add_argument("--wait", action="store_true", help="show the run once it ends, and fail unless it succeeded")

    for action, summary in {
        "enable": "have disabled or paused triggers fire again",
        "disable": "have triggers ignore their source",
        "pause": "keep triggers' firings waiting",
        "resume": "let paused triggers' runs start",
        "delete": "delete triggers and stop their pending runs",
    }.items():
        acting = _command(group, action, "triggers:act", summary)
        acting.add_argument("names", nargs="+", metavar="name")
        acting.set_defaults(action=action)

    backfill = _command(group, "backfill", "triggers:backfill", "run a past range of a schedule, less what has run")
    backfill.add_argument("names", nargs="+", metavar="name")
    backfill.add_argument("--from", dest="start", required=True, metavar="INSTANT")
    backfill.add_argument(
        "--to", dest="end", required=True, metavar="INSTANT", help="included; a bare date covers its day"
    )
    backfill.add_argument("--dry-run", action="store_true", help="list the firings and run none")

    signal = _command(group, "signal", "triggers:signal", "send the signal of one of a trigger's external constraints")
    signal.add_argument("name")
    signal.add_argument("signal", nargs="?", help="its name; needed if the trigger has several")
    signal.add_argument("--id", help="signals with the same id count once")

    drops = _command(group, "drops", "triggers:drops", "list events that matched a trigger and made no run")
    drops.add_argument("name")
    _limit(drops, 20)


def _add_records(commands: Any) -> None:
    group = commands.add_parser("records", help="list a run's records, and report their states").add_subparsers(
        metavar="ACTION", required=True
    )
    listing = _command(group, "list", "records:list_records", "list what became of a run's records")
    listing.add_argument("run", metavar="RUN_ID")
    listing.add_argument("--step", help="only this step's; for an audience step, those that it selected")
    listing.add_argument("--state", help="succeeded, failed, skipped, stopped or left_out")
    _limit(listing, 100)

    report = _command(group, "report", "records:report", "report that fulfilled records have reached a state")
    for name in ("trigger", "channel", "state"):
        report.add_argument(name)
    report.add_argument("records", nargs="+", metavar="record", help="an id, or - for one a line on standard input")


def _add_queues(commands: Any) -> None:
    group = commands.add_parser("queues", help="list, show and fill work queues").add_subparsers(
        metavar="ACTION", required=True
    )
    _limit(_command(group, "list", "queues:list_queues", "list queues"), None)
    _command(group, "show", "queues:show", "show one queue, with its SLA forecast").add_argument("name")

    items = _command(group, "items", "queues:items", "list a queue's items, oldest first")
    items.add_argument("name")
    items.add_argument("--state", help="new, deferred, in_progress, succeeded or failed")
    items.add_argument("--reference")
    _limit(items, 100)

    add = _command(group, "add", "queues:add", "add one item")
    add.add_argument("name")
    add.add_argument("data", help="JSON")
    add.add_argument("--reference", help="unique in the queue")

    retry = _command(group, "retry", "queues:retry", "make failed items new again")
    retry.add_argument("name")
    which = retry.add_mutually_exclusive_group(required=True)
    which.add_argument("id", nargs="?")
    which.add_argument("--all", action="store_true", help="all that failed")

    load = _command(group, "load", "loading.command:load", "add the rows of a CSV or JSON Lines file")
    load.add_argument("name")
    load.add_argument("file", help="or - for standard input")
    load.add_argument("--reference", metavar="FIELD", help="holds each item's reference (default: reference, if any)")
    load.add_argument("--decimal", choices=(".", ","), metavar="MARK", help=". or , where 1,234 could be either")
    load.add_argument("--dates", choices=("dmy", "mdy"), help="the order, where 01/02/2027 could be either")
    load.add_argument("--encoding", help="such as cp1252 (default: Unicode)")
    load.add_argument("--from-row", type=_number(10**12), default=1, metavar="N", help="leave out earlier rows")
    load.add_argument("--skip-invalid", action="store_true", help="load the sound rows even if others are faulty")
    load.add_argument("--dry-run", action="store_true", help="print the items as JSON Lines, and load none")
    for parser in (add, load):
        parser.add_argument("--priority", type=str.lower, choices=("urgent", "normal", "low"))
        parser.add_argument("--defer-until", metavar="INSTANT")


def _add_runs(commands: Any) -> None:
    group = commands.add_parser("runs", help="list, show, follow and control runs").add_subparsers(
        metavar="ACTION", required=True
    )
    listing = _command(group, "list", "runs:list_runs", "list runs, newest first")
    _limit(listing, 100)
    for parser in (listing, _command(group, "watch", "runs:watch", "follow runs as they change")):
        parser.add_argument("--trigger")
        parser.add_argument("--state", type=str.lower, choices=STATES)
    _command(group, "show", "runs:show", "show one run").add_argument("id")
    for action, summary in ACTIONS.items():
        acting = _command(group, action, "control:control", summary)
        acting.add_argument("ids", nargs="*", metavar="id")
        acting.add_argument("--trigger", help="the runs of this trigger")
        acting.add_argument("--state", type=str.lower, choices=STATES, help="the runs in this state")
        acting.set_defaults(action=action, refuse=acting.error)
        if action == "rollback":
            acting.add_argument("--forget-records", action="store_true", help="so that they can be fulfilled again")
        if action == "release":
            acting.add_argument("--step", help="only this step's wait")
            acting.add_argument("--data", default="{}", metavar="JSON", help="stands for the event's data")
