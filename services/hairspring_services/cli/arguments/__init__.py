"""Every command and its options."""

from argparse import ArgumentParser

from hairspring import __version__
from hairspring_core.messages.access import Role as Role
from hairspring_core.messages.control import ACTIONS as ACTIONS
from hairspring_core.messages.overview import PERIODS as PERIODS
from hairspring_core.messages.overview import SERVICES as SERVICES
from hairspring_core.runs.states import STATES as STATES
from hairspring_services.cli.arguments.base import PATH as PATH
from hairspring_services.cli.arguments.base import add_limit, command
from hairspring_services.cli.arguments.base import number as number
from hairspring_services.cli.arguments.definitions import add_answers, add_definitions
from hairspring_services.cli.arguments.installation import add_access, add_alerts, add_overview, add_serving
from hairspring_services.cli.arguments.work import add_queues, add_records, add_runs, add_triggers, add_workers


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="hairspring", description="Run workflows when things happen: once, in order, within limits."
    )
    parser.add_argument("--version", action="version", version=f"hairspring {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    add_serving(commands)
    add_definitions(commands)

    emit = command(commands, "emit", "events:emit", "publish an event")
    emit.add_argument("topic")
    emit.add_argument("data", nargs="?", default="{}", help="JSON, or - for JSON Lines on standard input")
    emit.add_argument("--id", help="the event's id; with several lines, their ids are ID-1, ID-2 and so on")

    add_answers(commands)
    add_triggers(commands)
    add_runs(commands)
    add_records(commands)
    add_queues(commands)
    add_workers(commands)
    add_alerts(commands)
    add_overview(commands)
    add_access(commands)
    add_limit(
        command(commands, "incidents", "runs:incidents", "list what an operator must know of, such as lost events"), 20
    )
    return parser
