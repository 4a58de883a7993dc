"""Reading the files that users name."""

import codecs
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from hairspring._description import Program
from hairspring_core.definitions import document, tests
from hairspring_core.definitions.problems import InvalidDefinitions, Problem
from hairspring_core.definitions.sources import Sources
from hairspring_core.schedules.calendar_files import read_calendar_file
from hairspring_core.validation import linking
from hairspring_core.values import limits
from hairspring_core.values.errors import UserError
from hairspring_services.cli.programs import is_program, read_program

_ENDINGS = (".yaml", ".yml", ".json")


def read_bytes(path: Path, limit: int) -> bytes:
    """At most one byte more than the limit."""
    try:
        with path.open("rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None


def _definition_files(folder: Path) -> Iterator[Path]:
    # Hidden entries are left out: editors' lock files, and the ..data copies in a mounted ConfigMap.
    for path in sorted(folder.iterdir()):
        if not path.name.startswith("."):
            if path.is_dir():
                yield from _definition_files(path)
            elif path.suffix.lower() in _ENDINGS:
                yield path


def files_in(paths: Sequence[Path]) -> list[Path]:
    return [
        file
        for path in paths
        if not is_program(path)
        for file in (_definition_files(path) if path.is_dir() else [path])
    ]


def read_sources(paths: Sequence[Path], programs: Sequence[Program] | None = None) -> Sources:
    """`programs` are those among the paths, if they have been read already."""
    sources = Sources((str(file), read_bytes(file, limits.DEFINITIONS_BYTES)) for file in files_in(paths))
    for program in [read_program(str(path)) for path in paths if is_program(path)] if programs is None else programs:
        if program.error:
            raise UserError(program.error)
        for name in program.by_default:
            if type(written := sources.document.get("triggers")) is dict and name in written:
                del program.document["triggers"][name]
        sources.add(program.document, {tuple(place.path): (place.file, place.line) for place in program.places})
    if not (sources.document or programs or any(map(is_program, paths))):
        raise UserError(
            f"{', '.join(map(str, paths))} holds no definitions. `hairspring init` writes some to start from."
        )
    sources.tests = sources.document.pop(tests.SECTION, {})
    _read_calendar_files(sources)
    return sources


def _zone_of(entry: Any) -> str:
    return zone if type(entry) is dict and type(zone := entry.get("timezone")) is str else ""


def _read_calendar_files(sources: Sources) -> None:
    """Puts each file's days in place of its name, so that no service needs the file."""
    problems = []
    calendars = sources.document.get("calendars", {})
    for name, calendar in calendars.items() if type(calendars) is dict else ():
        if type(calendar) is dict and type(file := calendar.get("file")) is str:
            at = ("calendars", name, "file")
            beside = Path(sources.locate([Problem(at, "")]).problems[0].file or "").parent
            try:
                if len(content := read_bytes(beside / file, limits.VALUE_BYTES)) > limits.VALUE_BYTES:
                    raise ValueError(f"{file} is larger than the limit of {limits.in_words(limits.VALUE_BYTES)}")
                found = read_calendar_file(
                    file, content, _zone_of(calendar), _zone_of(sources.document.get("settings"))
                )
            except (UserError, ValueError) as error:
                problems.append(Problem(at, str(error)))
                continue
            calendars[name] = calendar = {key: value for key, value in calendar.items() if key != "file"}
            for key, days in found.items():
                if days and type(calendar.get(key, [])) is list:
                    calendar[key] = [*calendar.get(key, []), *days]
    if problems:
        raise sources.locate(problems)


def read_definitions(paths: Sequence[Path], now: float | None = None) -> document.Definitions:
    """With `now`, schedules are checked as if they were first applied then."""
    return validated(read_sources(paths), now)[0]


def validated(sources: Sources, now: float | None = None) -> tuple[document.Definitions, dict[str, tests.Test]]:
    problems: list[Problem] = []
    written = tests.check_tests(sources.tests, problems)
    try:
        definitions = linking.validate(sources.document, now)
    except InvalidDefinitions as error:
        problems += error.problems
    if problems:
        raise sources.locate(problems)
    return definitions, msgspec.convert(written, dict[str, tests.Test])


def read_event(name: str) -> bytes:
    """An event's body, from a file or from standard input, as UTF-8."""
    content = (
        sys.stdin.buffer.read(limits.VALUE_BYTES + 1) if name == "-" else read_bytes(Path(name), limits.VALUE_BYTES)
    )
    if len(content) > limits.VALUE_BYTES:
        raise UserError(f"{name} is larger than an event's limit of {limits.in_words(limits.VALUE_BYTES)}.")
    try:
        return codecs.decode(content, json.detect_encoding(content)).encode()
    except UnicodeError:
        raise UserError(f"{name} is not readable as text. Save it as UTF-8.") from None
