"""The commands that need nothing running."""

import sys
from argparse import Namespace
from datetime import datetime
from importlib.resources import files
from itertools import islice
from pathlib import Path

from hairspring_core import clock
from hairspring_core.definitions.document import SECTIONS
from hairspring_core.gates.event import Event
from hairspring_core.gates.rule import Rule
from hairspring_core.gates.trial import Trial, try_event
from hairspring_core.validation.schedules import poll_timings, timings
from hairspring_core.values import data, topics
from hairspring_core.values.errors import UserError
from hairspring_core.values.times import format_instant, parse_instant, parse_zone
from hairspring_services.cli.files import read_definitions, read_event
from hairspring_services.cli.output import count, print_findings, print_json, print_table, printable


def init(arguments: Namespace) -> None:
    folder = arguments.path or Path("." if arguments.python else "definitions")
    name, starter = ("app.py", "starter.py.txt") if arguments.python else ("hairspring.yaml", "starter.yaml")
    file = folder / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with file.open("xb") as target:
            target.write((files("hairspring_services.cli") / starter).read_bytes())
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error.strerror}. Name another folder.") from None
    if arguments.json:
        print_json({"written": [str(file)]})
    else:
        print(
            f"Wrote {file}. Run it with: hairspring up {f'{folder / file.stem}:worker' if arguments.python else folder}"
        )


def validate(arguments: Namespace) -> None:
    definitions = read_definitions(arguments.path, clock.now())
    counts = {section: len(getattr(definitions, section)) for section in SECTIONS if section != "settings"}
    if arguments.json:
        print_json({"ok": True, "errors": [], **counts})
    else:
        print(
            f"Valid: {', '.join(count(number, section[:-1]) for section, number in counts.items() if number) or 'settings'}."
        )


def next_firings(arguments: Namespace) -> None:
    try:
        after = parse_instant(arguments.after) if arguments.after else clock.now()
    except ValueError as error:
        raise UserError(f"--after: {error}.") from None
    definitions = read_definitions(arguments.path, after)
    if arguments.after:  # now that its zone is known, should it have no offset
        after = parse_instant(arguments.after, parse_zone(definitions.settings.timezone))
    anchors = dict.fromkeys(definitions.triggers, after)
    polls = poll_timings(definitions, anchors)
    found = timings(definitions, anchors) | polls
    firings = {name: list(islice(timing.firings(), arguments.count)) for name, timing in found.items()}
    if arguments.json:
        print_json({name: list(map(format_instant, instants)) for name, instants in firings.items()})
        return
    for name, timing in found.items():
        print(printable(f"{name}{' (its poll)' if name in polls else ''}: {timing.in_words}"))
        local = "%a %Y-%m-%d %H:%M:%S %Z"
        rows = (
            (format_instant(at), datetime.fromtimestamp(at, timing.table.zone).strftime(local)) for at in firings[name]
        )
        print_table((), rows, indent="  ")
    if not found:
        print("There is no trigger with a schedule.")


def try_one_event(arguments: Namespace) -> None:
    *paths, file = arguments.path
    if not paths or arguments.only:
        raise UserError("To try an event, run: hairspring test PATH --topic TOPIC FILE")
    definitions, body = read_definitions(paths), read_event(str(file))
    try:
        topics.check_topic(arguments.topic)
    except ValueError as error:
        raise UserError(f"--topic: {error}.") from None
    try:
        content = data.parse(body)
    except ValueError as error:
        # A slip in a JSON file would otherwise just look like an event that matches nothing.
        if body.lstrip().startswith((b"{", b"[")):
            raise UserError(f"{file} is not valid JSON: {error}.") from None
        print(f"{file} is not JSON, so the event's data is its text.", file=sys.stderr)
        content = body.decode()
    event = Event("test", arguments.topic, content, clock.now(), clock.now())
    trials = {
        name: try_event(
            Rule(name, trigger, definitions.workflows[trigger.workflow].inputs, definitions.settings.timezone), event
        )
        for name, trigger in definitions.triggers.items()
        if trigger.event
    }
    if arguments.json:
        print_json(trials)
        return
    for name, trial in trials.items():
        _print_trial(name, trial)
    if not trials:
        print("There is no event trigger.")


def _print_trial(name: str, trial: Trial) -> None:
    if trial.error:
        print(printable(f"{name}: makes a failed run: {trial.error}"))
    else:
        verdict = (
            f"fires, with inputs {data.as_text(trial.inputs)}" if trial.matched else f"does not fire: {trial.reason}"
        )
        print(printable(f"{name}: {verdict}"))
    print_findings(data.to_builtins(trial.tests))
