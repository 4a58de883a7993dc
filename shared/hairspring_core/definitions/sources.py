"""Definitions as files hold them: merged into one document, remembering where each entry came from."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import msgspec

from hairspring_core.definitions import yaml
from hairspring_core.definitions.problems import InvalidDefinitions, Path, Problem, unreadable
from hairspring_core.values import data, limits

_JSON_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*+"|\r\n?|[\n{}\[\],]|[^\s"{}\[\],:]+""")


@dataclass(frozen=True, slots=True)
class _Document:
    file: str
    content: Any
    line: Callable[[Path], int]


def _read(name: str, content: bytes, builder: yaml.Builder) -> list[_Document]:
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise unreadable(line, "not readable as text; save the file as UTF-8") from None
    if name.lower().endswith(".json") and text.strip():
        return [_Document(name, _read_json(text), _json_lines(text))]
    return [_Document(name, builder.build(node), yaml.Lines(node).find) for node in yaml.compose(text)]


def _read_json(text: str) -> Any:
    """Python's parser places a slip and shows repeated keys; ours refuses NaN, half characters and deep nesting."""
    repeats = False
    constants: list[str] = []

    def note_repeats(pairs: list[tuple[str, Any]]) -> None:
        nonlocal repeats
        repeats |= len(dict(pairs)) < len(pairs)

    encoded = text.encode()
    try:
        data.check_depth(encoded)
        json.loads(text, object_pairs_hook=note_repeats, parse_constant=constants.append)
        document = data.parse(encoded)
    except json.JSONDecodeError as error:
        remedy = "JSON takes double quotes, a comma between members and none after the last, and no comments"
        raise unreadable(
            yaml.line_at(text, error.pos), f"not valid JSON: {error.msg.removesuffix(' at')}; {remedy}"
        ) from None
    except data.TooDeep as error:
        raise unreadable(None, str(error)) from None
    except ValueError as error:
        place = re.search(r" \(byte (\d+)\)", str(error))
        line = encoded.count(b"\n", 0, int(place[1])) + 1 if place else None
        cause = f"{constants[0]} is not a JSON number; put it in quotes if it is text" if constants else error
        raise unreadable(line, f"not valid JSON: {cause}") from None
    if repeats:
        seen: set[Path] = set()
        problems: list[Problem] = []
        repeated: Path | None = None
        for path, line in _json_places(text):
            if path in seen and not (repeated and path[:-1][: len(repeated)] == repeated):
                problems.append(Problem((), f"the key {path[-1]!r} appears twice; keep one", line=line))
                repeated = path  # what it holds repeats too, and is no further fault
            seen.add(path)
        raise InvalidDefinitions(problems)
    return document


def _json_places(text: str) -> Iterator[tuple[Path, int]]:
    """The path and line of every member of valid JSON. Neither parser keeps lines."""
    path: list[Any] = []  # ends with an index in a list, and with a key, or None before the first, in a mapping
    line, at_member = 1, False
    for found in _JSON_TOKEN.finditer(text):
        token = found.group()
        if token[0] in "\r\n":
            line += 1
        elif token in ("}", "]"):
            path.pop()
            at_member = False
        elif token == ",":
            at_member = True
        else:
            if at_member:
                path[-1] = path[-1] + 1 if type(path[-1]) is int else data.decode(token)
                yield tuple(path), line
            if at_member := token in ("{", "["):
                path.append(-1 if token == "[" else None)


def _json_lines(text: str) -> Callable[[Path], int]:
    lines = cache(lambda: dict(_json_places(text)))

    def find(path: Path) -> int:
        return lines().get(path) or (find(path[:-1]) if path else 1)

    return find


class Sources:
    """Raises InvalidDefinitions if a file cannot be read, or two define the same thing."""

    def __init__(self, files: Iterable[tuple[str, bytes]]) -> None:
        self.document: dict[str, Any] = {}
        self.tests: Any = {}  # for whoever takes that section out of the document
        self._origins: dict[Path, _Document] = {}
        self._problems: list[Problem] = []
        builder, size = yaml.Builder(), 0
        for name, content in files:
            size += len(content)
            if size > limits.DEFINITIONS_BYTES:
                message = f"the definitions are past the limit of {limits.in_words(limits.DEFINITIONS_BYTES)}"
                raise InvalidDefinitions([Problem((), message, name)])
            documents, problems = [], []
            try:
                documents = _read(name, content, builder)
            except InvalidDefinitions as error:
                problems = error.problems
            problems, builder.problems = [*builder.problems, *problems], []
            self._problems += [msgspec.structs.replace(problem, file=name) for problem in problems]
            for document in () if problems else documents:
                self._merge(document)
            if builder.is_full:  # every later file would be blamed for it too
                break
        if self._problems:
            raise InvalidDefinitions(self._problems)

    def add(self, document: dict[str, Any], places: Mapping[Path, tuple[str, int]]) -> None:
        """Entries that a program made. `places` has a file and a line for each, and for any part that has its own."""

        def line(path: Path) -> int:
            return places[path][1] if path in places else line(path[:-1]) if path else 0

        for section, entries in document.items():
            for name, entry in entries.items():
                self._merge(_Document(places.get((section, name), ("", 0))[0], {section: {name: entry}}, line))
        if self._problems:
            raise InvalidDefinitions(self._problems)

    def _merge(self, origin: _Document) -> None:
        document = origin.content

        def refuse(path: Path, message: str) -> None:
            self._problems.append(Problem(path, message, origin.file, origin.line(path)))

        if document is not None and type(document) is not dict:
            refuse((), f"definitions are a mapping of sections, such as triggers, not {data.type_name(document)}")
            return
        for section, content in (document or {}).items():
            if content is None:
                content = {}
            self._origins.setdefault((section,), origin)
            merged = self.document.setdefault(section, {} if type(content) is dict else content)
            if type(merged) is not dict or type(content) is not dict:
                if merged is not content:
                    refuse((section,), "takes a mapping by name, in every file that has it")
                continue
            for name, entry in content.items():
                first = self._origins.setdefault((section, name), origin)
                if first is not origin:
                    refuse(
                        (section, name), f"is already defined at {first.file}:{first.line((section, name))}; keep one"
                    )
                merged[name] = entry

    def locate(self, problems: Iterable[Problem]) -> InvalidDefinitions:
        """The problems with their files and lines, in the order of those."""
        located = []
        for problem in problems:
            origin = self._origins.get(problem.path[:2])
            located.append(
                Problem(problem.path, problem.message, origin.file, origin.line(problem.path)) if origin else problem
            )
        return InvalidDefinitions(sorted(located, key=lambda problem: (problem.file or "", problem.line or 0)))
