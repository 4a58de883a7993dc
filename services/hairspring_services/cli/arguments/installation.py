"""The commands that run and look after an installation."""

from pathlib import Path
from typing import Any, get_args

from hairspring_core.messages.access import Role
from hairspring_core.messages.overview import PERIODS, SERVICES
from hairspring_services.cli.arguments.base import PATH, add_limit, command, number


def add_serving(commands: Any) -> None:
    up = command(commands, "up", "up.command:up", "run everything on this machine", reports=False)
    up.add_argument("path", nargs="*", type=Path, help=f"definitions to apply: {PATH}")
    up.add_argument(
        "--data",
        type=Path,
        default=Path(".hairspring"),
        metavar="DIR",
        help="where to keep data (default: .hairspring)",
    )
    up.add_argument("--port", type=number(65535), default=8470, help="for HTTP (default: 8470)")
    up.add_argument("--nats-port", type=number(65535), default=4222, metavar="PORT", help="for NATS (default: 4222)")
    command(commands, "serve", "serving:serve", "run one service", reports=False).add_argument(
        "service", choices=SERVICES
    )
    command(commands, "migrate", "serving:migrate", "bring the database and the stream up to date")


def add_overview(commands: Any) -> None:
    status = command(commands, "status", "overview:status", "show services, rates, backlog and lag")
    status.add_argument("--period", choices=PERIODS, default="1h", help="of the counts (default: 1h)")
    command(commands, "upcoming", "overview:upcoming", "list the next firings of the applied schedules")
    calendars = commands.add_parser("calendars", help="look at calendars").add_subparsers(
        metavar="ACTION", required=True
    )
    add_limit(command(calendars, "list", "overview:list_calendars", "list calendars"), None)
    show = command(calendars, "show", "overview:show_calendar", "list a calendar's days off")
    show.add_argument("name")
    show.add_argument("--year", type=number(9999), help="(default: this year)")


def add_alerts(commands: Any) -> None:
    group = commands.add_parser("alerts", help="list messages to contacts, and send them again").add_subparsers(
        metavar="ACTION", required=True
    )
    listing = command(group, "list", "alerts:list_alerts", "list messages to contacts, newest first")
    listing.add_argument("--state", help="collecting, pending, sending, sent or failed")
    listing.add_argument("--contact")
    add_limit(listing, 50)
    command(group, "show", "alerts:show", "show one message").add_argument("id")
    resend = command(group, "resend", "alerts:resend", "send again what could not be delivered")
    which = resend.add_mutually_exclusive_group(required=True)
    which.add_argument("id", nargs="?")
    which.add_argument("--contact", help="all of this contact's that failed")
    which.add_argument("--all", action="store_true", help="all that failed")


def add_access(commands: Any) -> None:
    command(commands, "console", "access:console", "print a link that signs in to the console, once")
    group = commands.add_parser("tokens", help="list, create and revoke tokens").add_subparsers(
        metavar="ACTION", required=True
    )
    add_limit(command(group, "list", "access:list_tokens", "list tokens"), None)
    command(group, "show", "access:show", "show one token, without its secret").add_argument("name")
    command(group, "revoke", "access:revoke", "end a token and its sessions").add_argument("name")
    create = command(group, "create", "access:create", "make a token, and print it this once")
    create.add_argument("name")
    create.add_argument("--role", required=True, type=str.lower, choices=get_args(Role))
    create.add_argument("--topic", action="append", help="limits a publisher; takes * and >, and may be repeated")
    create.add_argument("--pool", action="append", help="limits a worker to this pool's tasks; may be repeated")
    create.add_argument("--workflow", action="append", help="what a scheduler's triggers may run; may be repeated")
    create.add_argument("--owner", metavar="NAME", help="whose triggers a scheduler manages (default: its name)")
    create.add_argument("--expires", metavar="WHEN", help="a duration like 90d, or an instant (default: never)")

    audit = command(commands, "audit", "access:audit", "list who changed or fired what, newest first")
    audit.add_argument("--actor", metavar="NAME", help="a token's name")
    audit.add_argument("--action", help="such as triggers.fire")
    audit.add_argument("--target", help="such as triggers/nightly")
    add_limit(audit, 50)
