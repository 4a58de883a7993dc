"""The commands over triggers, runs, records, queues and workers."""

from typing import Any

from hairspring_core.messages.control import ACTIONS
from hairspring_core.runs.states import STATES
from hairspring_services.cli.arguments.base import add_limit, command, number


def add_triggers(commands: Any) -> None:
    group = commands.add_parser("triggers", help="list, show and control triggers").add_subparsers(
        metavar="ACTION", required=True
    )
    listing = command(group, "list", "triggers:list_triggers", "list triggers")
    listing.add_argument("--search", help="text in the name, workflow, pool, queue, description or labels")
    listing.add_argument("--state")
    listing.add_argument("--source")
    listing.add_argument("--workflow")
    add_limit(listing, None)
    command(group, "show", "triggers:show", "show one trigger").add_argument("name")

    fire = command(group, "fire", "triggers:fire", "fire a trigger by hand")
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
        "enable": "have disabled triggers listen to their source again",
        "disable": "have triggers ignore their source",
        "pause": "keep triggers' firings waiting",
        "resume": "let paused triggers' runs start",
        "delete": "delete triggers and stop their pending runs",
    }.items():
        acting = command(group, action, "triggers:act", summary)
        acting.add_argument("names", nargs="+", metavar="name")
        acting.set_defaults(action=action)

    rename = command(group, "rename", "applying:rename", "give a trigger a new name, and keep all that it holds")
    rename.add_argument("old")
    rename.add_argument("new")

    backfill = command(group, "backfill", "triggers:backfill", "run a past range of a schedule, less what has run")
    backfill.add_argument("names", nargs="+", metavar="name")
    backfill.add_argument("--from", dest="start", required=True, metavar="INSTANT")
    backfill.add_argument(
        "--to", dest="end", required=True, metavar="INSTANT", help="included; a bare date covers its day"
    )
    backfill.add_argument("--dry-run", action="store_true", help="list the firings and run none")

    signal = command(group, "signal", "triggers:signal", "send the signal of one of a trigger's external constraints")
    signal.add_argument("name")
    signal.add_argument("signal", nargs="?", help="its name; needed if the trigger has several")
    signal.add_argument("--id", help="signals with the same id count once")

    drops = command(group, "drops", "triggers:drops", "list events that matched a trigger and made no run")
    drops.add_argument("name")
    add_limit(drops, 20)


def add_runs(commands: Any) -> None:
    group = commands.add_parser("runs", help="list, show, follow and control runs").add_subparsers(
        metavar="ACTION", required=True
    )
    listing = command(group, "list", "runs:list_runs", "list runs, newest first")
    add_limit(listing, 100)
    for parser in (listing, command(group, "watch", "runs:watch", "follow runs as they change")):
        parser.add_argument("--trigger")
        parser.add_argument("--state", type=str.lower, choices=STATES)
    command(group, "show", "runs:show", "show one run").add_argument("id")
    for action, summary in ACTIONS.items():
        acting = command(group, action, "control:control", summary)
        acting.add_argument("ids", nargs="*", metavar="id")
        acting.add_argument("--trigger", help="the runs of this trigger")
        acting.add_argument("--state", type=str.lower, choices=STATES, help="the runs in this state")
        acting.set_defaults(action=action, refuse=acting.error)
        if action == "rollback":
            acting.add_argument("--forget-records", action="store_true", help="so that they can be fulfilled again")
        if action == "retry":
            acting.add_argument("--force", action="store_true", help="even if `finally` may have undone earlier steps")
        if action == "release":
            acting.add_argument("--step", help="only this step's wait")
            acting.add_argument("--data", default="{}", metavar="JSON", help="stands for the event's data")
    for verb in ("approve", "reject"):
        deciding = command(group, verb, "control:decide", f"{verb} what a run waits for")
        deciding.add_argument("id")
        deciding.add_argument("--step", help="which approval, if several are open")
        deciding.add_argument("--comment")
        deciding.set_defaults(action=verb)
        if verb == "approve":
            deciding.add_argument("--fields", default="{}", metavar="JSON", help="what the approval asks for")


def add_records(commands: Any) -> None:
    group = commands.add_parser("records", help="list a run's records, and report their states").add_subparsers(
        metavar="ACTION", required=True
    )
    listing = command(group, "list", "records:list_records", "list what became of a run's records")
    listing.add_argument("run", metavar="RUN_ID")
    listing.add_argument("--step", help="only this step's; for an audience step, those that it selected")
    listing.add_argument("--state", help="succeeded, failed, skipped, stopped or left_out")
    add_limit(listing, 100)

    report = command(group, "report", "records:report", "report that fulfilled records have reached a state")
    for name in ("trigger", "channel", "state"):
        report.add_argument(name)
    report.add_argument("records", nargs="+", metavar="record", help="an id, or - for one a line on standard input")


def add_queues(commands: Any) -> None:
    group = commands.add_parser("queues", help="list, show and fill work queues").add_subparsers(
        metavar="ACTION", required=True
    )
    add_limit(command(group, "list", "queues:list_queues", "list queues"), None)
    command(group, "show", "queues:show", "show one queue, with its SLA forecast").add_argument("name")

    items = command(group, "items", "queues:items", "list a queue's items, oldest first")
    items.add_argument("name")
    items.add_argument("--state", help="new, deferred, in_progress, succeeded or failed")
    items.add_argument("--reference")
    add_limit(items, 100)

    add = command(group, "add", "queues:add", "add one item")
    add.add_argument("name")
    add.add_argument("data", help="JSON")
    add.add_argument("--reference", help="unique in the queue")

    retry = command(group, "retry", "queues:retry", "make failed items new again")
    retry.add_argument("name")
    which = retry.add_mutually_exclusive_group(required=True)
    which.add_argument("id", nargs="?")
    which.add_argument("--all", action="store_true", help="all that failed")

    load = command(group, "load", "loading.command:load", "add the rows of a CSV or JSON Lines file")
    load.add_argument("name")
    load.add_argument("file", help="or - for standard input")
    load.add_argument("--reference", metavar="FIELD", help="holds each item's reference (default: reference, if any)")
    load.add_argument("--header-row", type=number(10**9), metavar="N", help="the row that names a CSV's columns")
    load.add_argument("--keep-totals", action="store_true", help="load rows that look like sums of others too")
    load.add_argument("--decimal", choices=(".", ","), metavar="MARK", help=". or , where 1,234 could be either")
    load.add_argument("--dates", choices=("dmy", "mdy"), help="the order, where 01/02/2027 could be either")
    load.add_argument("--encoding", help="such as cp1252 (default: Unicode)")
    load.add_argument("--from-row", type=number(10**12), default=1, metavar="N", help="leave out earlier rows")
    load.add_argument("--skip-invalid", action="store_true", help="load the sound rows even if others are faulty")
    load.add_argument("--dry-run", action="store_true", help="print the items as JSON Lines, and load none")
    for parser in (add, load):
        parser.add_argument("--priority", type=str.lower, choices=("urgent", "normal", "low"))
        parser.add_argument("--defer-until", metavar="INSTANT")


def add_workers(commands: Any) -> None:
    worker = command(
        commands, "worker", "workers:serve", "serve a Python worker, or a task with any program", reports=False
    )
    worker.add_argument("--task", action="append", metavar="NAME", help="for a program; may be given several times")
    worker.add_argument("--name", help="the worker's name (default: the host's, and the process id)")
    worker.add_argument("--pool", default="default", help="(default: default)")
    worker.add_argument("--concurrency", type=number(10_000), default=1, metavar="N", help="at once (default: 1)")
    for option, default, meaning in (
        ("--lease", 10, "of silence after which its tasks are retried"),
        ("--grace", 25, "that tasks get to finish at shutdown"),
    ):
        worker.add_argument(
            option, type=number(3600), default=default, metavar="N", help=f"seconds {meaning} (default: {default})"
        )
    worker.add_argument(
        "program", nargs="+", metavar="COMMAND", help="MODULE:NAME; or after --, a program that reads and prints JSON"
    )

    group = commands.add_parser("workers", help="list and show workers").add_subparsers(metavar="ACTION", required=True)
    listing = command(group, "list", "workers:list_workers", "list workers")
    listing.add_argument("--pool")
    add_limit(listing, None)
    command(group, "show", "workers:show", "show one worker").add_argument("name")
