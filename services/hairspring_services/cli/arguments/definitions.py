"""The commands over definitions, and those that explain."""

from pathlib import Path
from typing import Any

from hairspring_services.cli.arguments.base import PATH, add_limit, command, number


def add_definitions(commands: Any) -> None:
    init = command(commands, "init", "offline:init", "write a starter folder")
    init.add_argument("path", nargs="?", type=Path, help="(default: definitions; for --python, this folder)")
    init.add_argument("--python", action="store_true", help="write a one-file Python program")
    command(commands, "validate", "offline:validate", "check definitions, offline").add_argument(
        "path", nargs="+", type=Path, help=PATH
    )

    upcoming = command(commands, "next", "offline:next_firings", "list when each schedule would fire, offline")
    upcoming.add_argument("path", nargs="+", type=Path, help=PATH)
    upcoming.add_argument("--after", metavar="INSTANT", help="as if first applied then (default: now)")
    upcoming.add_argument("--count", type=number(100_000), default=5, metavar="N", help="firings of each (default: 5)")

    test = command(
        commands, "test", "testing:test", "run the definitions' tests, or try an event against every event trigger"
    )
    test.add_argument("path", nargs="+", type=Path, help=PATH)
    test.add_argument("--topic", help="try one event, in place of the tests")
    test.add_argument("file", nargs="?", type=Path, help="with --topic, the event's data, or - for standard input")
    test.add_argument("--only", metavar="TEXT", help="run only the tests whose names hold this")
    apply = command(commands, "apply", "applying:apply", "apply definitions: all of them, or none")
    apply.add_argument("path", nargs="+", type=Path, help=PATH)
    apply.add_argument("--owner", default="default", metavar="NAME", help="whose entries these are (default: default)")
    apply.add_argument("--prune", action="store_true", help="remove the owner's entries that are not in PATH")
    apply.add_argument("--force", action="store_true", help="prune triggers that hold runs, windows or records too")
    apply.add_argument("--take-over", action="store_true", help="take entries that another owner applied")
    apply.add_argument("--allow-ended", action="store_true", help="accept schedules that are over, as in an export")
    apply.add_argument("--dry-run", action="store_true", help="print the changes and make none")

    export = command(commands, "export", "applying:export", "print the applied definitions")
    export.add_argument("--owner", metavar="NAME", help="only this owner's")


def add_answers(commands: Any) -> None:
    plan = command(commands, "plan", "plan:plan", "say what edited definitions would have fired, and change nothing")
    plan.add_argument("path", nargs="+", type=Path, help=PATH)
    plan.add_argument("--since", default="24h", metavar="WHEN", help="a duration back, or an instant (default: 24h)")
    plan.add_argument(
        "--prune", action="store_true", help="as if the owner's entries that are not in PATH were removed"
    )
    plan.add_argument("--owner", default="default", metavar="NAME", help="for --prune (default: default)")
    plan.add_argument("--limit", type=number(1000), default=50, help="at most this many triggers (default: 50)")

    why = command(commands, "why", "why:why", "say why something fired, did not fire, or is waiting")
    why.add_argument("subject", metavar="ID_OR_NAME", help="an event's id, a run's id or a trigger's name")
    why.add_argument("--kind", type=str.lower, choices=("event", "run", "trigger"), help="(default: whichever it is)")
    why.add_argument("--topic", metavar="PATTERN", help="look for the event only on this topic, which is quicker")
    why.add_argument("--trigger", metavar="NAME", help="only this trigger's verdict on the event")
    why.add_argument("--limit", type=number(1000), default=10, help="at most this many verdicts (default: 10)")
    why.add_argument("--cursor", help="search on from where an earlier answer stopped")

    group = commands.add_parser("events", help="list retained events").add_subparsers(metavar="ACTION", required=True)
    listing = command(group, "list", "events:list_events", "list retained events, newest first")
    listing.add_argument("--topic", metavar="PATTERN", help="may hold the wildcards * and >")
    add_limit(listing, 20)
