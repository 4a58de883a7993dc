"""Definitions as files hold them: merged into one document, remembering where each entry came from."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec
from ruamel.yaml import Node

from hairspring.definitions import yaml
from hairspring.definitions.problems import InvalidDefinitions, Path, Problem
from hairspring.values import data, limits


class _File:
    def __init__(self, name: str, content: bytes, builder: yaml.Builder) -> None:
        self.name, self._content = name, content
        self._nodes: list[Node] | None = None
        if name.lower().endswith(".json"):
            self.documents = [_read_json(content)]
        else:
            self._nodes = yaml.compose(content)
            self.documents = [builder.build(node) for node in self._nodes]

    def line(self, path: Path) -> int | None:
        if self._nodes is None:  # JSON is read by a quicker parser that keeps no lines, and YAML's can read it too
            self._nodes = []
            with suppress(InvalidDefinitions):
                self._nodes = yaml.compose(self._content.replace(b"\t", b" "))
        return max((yaml.line_of(node, path) for node in self._nodes), default=(0, None))[1]


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for name, value in pairs:
        if name in mapping:
            raise ValueError(f"the key {name!r} appears twice; keep one")
        mapping[name] = value
    return mapping


def _read_json(content: bytes) -> Any:
    try:
        # Encoding it again refuses what Python's parser lets by: NaN, half characters and deep nesting.
        document = json.loads(content, object_pairs_hook=_unique)
        return data.parse(json.dumps(document, allow_nan=False).encode())
    except json.JSONDecodeError as error:
        raise InvalidDefinitions([Problem((), f"not valid JSON: {error.msg}", line=error.lineno)]) from None
    except UnicodeError:
        raise InvalidDefinitions([Problem((), "not readable as text; save the file as UTF-8")]) from None
    except (ValueError, RecursionError) as error:
        raise InvalidDefinitions([Problem((), f"not valid JSON: {error}")]) from None


class Sources:
    """Raises InvalidDefinitions if a file cannot be read, or two define the same thing."""

    def __init__(self, files: Iterable[tuple[str, bytes]]) -> None:
        self.document: dict[str, Any] = {}
        self._origins: dict[Path, _File] = {}
        self._problems: list[Problem] = []
        builder, size = yaml.Builder(), 0
        for name, content in files:
            size += len(content)
            if size > limits.DEFINITIONS_BYTES:
                message = f"the definitions are past the limit of {limits.in_words(limits.DEFINITIONS_BYTES)}"
                raise InvalidDefinitions([Problem((), message, name)])
            try:
                file = _File(name, content, builder)
            except InvalidDefinitions as error:
                self._problems += [msgspec.structs.replace(problem, file=name) for problem in error.problems]
                continue
            for document in file.documents:
                self._merge(file, document)
        if self._problems:
            raise InvalidDefinitions(self._problems)

    def _merge(self, file: _File, document: Any) -> None:
        def refuse(path: Path, message: str) -> None:
            self._problems.append(Problem(path, message, file.name, file.line(path)))

        if document is not None and type(document) is not dict:
            refuse((), f"definitions are a mapping of sections, such as triggers, not {data.type_name(document)}")
            return
        for section, content in (document or {}).items():
            if content is None:
                content = {}
            self._origins.setdefault((section,), file)
            merged = self.document.setdefault(section, {} if type(content) is dict else content)
            if type(merged) is not dict or type(content) is not dict:
                if merged is not content:
                    refuse((section,), "takes a mapping by name, in every file that has it")
                continue
            for name, entry in content.items():
                if name in merged:
                    refuse((section, name), f"is already defined in {self._origins[section, name].name}; keep one")
                merged[name] = entry
                self._origins[section, name] = file

    def locate(self, problems: Iterable[Problem]) -> InvalidDefinitions:
        """The problems with their files and lines, in the order of those."""
        located = []
        for problem in problems:
            file = self._origins.get(problem.path[:2])
            if file is None and len(problem.path) == 1:
                file = self._origins.get(problem.path)
            located.append(
                Problem(problem.path, problem.message, file.name, file.line(problem.path)) if file else problem
            )
        return InvalidDefinitions(sorted(located, key=lambda problem: (problem.file or "", problem.line or 0)))
