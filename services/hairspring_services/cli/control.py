"""`runs pause`, and the other commands that control runs."""

from argparse import Namespace

from hairspring.client import Client
from hairspring_services.cli.events import parse_argument
from hairspring_services.cli.output import count, print_json, printable

_PAST = {
    "pause": "paused",
    "resume": "resumed",
    "stop": "asked to stop",
    "kill": "killed",
    "retry": "retried",
    "rollback": "removed",
    "release": "released",
}


async def control(arguments: Namespace) -> None:
    action, ids, options = arguments.action, arguments.ids, {}
    if not (ids or arguments.trigger or arguments.state):
        arguments.refuse("say which runs: their ids, --trigger or --state")
    if action == "release":
        options = {"step": arguments.step, "data": parse_argument(arguments.data, "--data")}
    elif action == "retry":
        options = {"force": arguments.force}
    elif action == "rollback":
        options = {"forget_records": arguments.forget_records}
    async with Client() as client:
        if len(ids) == 1 and not (arguments.trigger or arguments.state):
            run = await client.control_run(action, ids[0], **options)
            print_json(run) if arguments.json else print(f"Run {ids[0]}: {run.get('state', _PAST[action])}.")
            return
        result = await client.control_runs(
            action, trigger=arguments.trigger, state=arguments.state, ids=ids or None, **options
        )
    if arguments.json:
        print_json(result)
    else:
        print(
            f"{count(result['count'], 'run')} {_PAST[action]}"
            + (f"; {result['refused']:,} left alone:" if result["refused"] else ".")
        )
        for refusal in result["refusals"]:
            print(f"  {refusal['id']}: {printable(refusal['reason'])}")
    if ids and result["refused"]:
        raise SystemExit(1)


async def decide(arguments: Namespace) -> None:
    options = {"step": arguments.step, "comment": arguments.comment}
    async with Client() as client:
        if arguments.action == "approve":
            decided = await client.approve(arguments.id, parse_argument(arguments.fields, "--fields"), **options)
        else:
            decided = await client.reject(arguments.id, **options)
    print_json(decided) if arguments.json else print(
        f"Run {arguments.id}: {'approved' if decided['approved'] else 'rejected'}."
    )
