"""YAML 1.2 as JSON data, with the line of every key."""

import math
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from hairspring.definitions.problems import InvalidDefinitions, Path, Problem
from hairspring.values import limits

_TAG = "tag:yaml.org,2002:"
_TYPED = {_TAG + name for name in ("int", "float", "bool", "null")}
_TEXT = {_TAG + name for name in ("str", "timestamp", "value", "merge")}
_QUOTE_TEMPLATE = 'put a value that starts with {{ in quotes: "{{ … }}"'


def _fail(line: int | None, message: str) -> InvalidDefinitions:
    return InvalidDefinitions([Problem((), message, line=line)])


def compose(content: bytes) -> list[Node]:
    """The documents of a file."""
    try:
        return list(YAML(typ="safe", pure=True).compose_all(content))
    except MarkedYAMLError as error:
        marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
        lines = content.split(b"\n")
        near = b" ".join(line for mark in marks for line in lines[mark.line : mark.line + 1])
        hints = (
            (b"\t" in near, "indent with spaces, not tabs"),
            (b"{{" in near, "put a value that holds {{ … }} in quotes"),
            (b"*" in near, 'put a value that holds * in quotes: "*/5 * * * *"'),
            (b": " in near, "check the indentation, and put a value that holds ': ' in quotes"),
        )
        hint = next((f"; {text}" for applies, text in hints if applies), "")
        raise _fail(marks[0].line + 1 if marks else None, f"not valid YAML: {error.problem}{hint}") from None
    except YAMLError as error:
        line = content.count(b"\n", 0, getattr(error, "position", 0)) + 1
        raise _fail(line, f"not readable as text ({str(error).splitlines()[0]}); save the file as UTF-8") from None
    except RecursionError:
        raise _fail(None, f"nested more than {limits.DEPTH} levels deep") from None


class Builder:
    """Turns nodes into data. An alias shares its anchor's value, and counts in full towards the size limit."""

    def __init__(self) -> None:
        self._constructor = YAML(typ="safe", pure=True).constructor
        self._built: dict[Node, tuple[Any, int, int]] = {}
        self._size = 0
        self._deepest = 0

    def build(self, node: Node, depth: int = 0) -> Any:
        line = node.start_mark.line + 1
        if node in self._built:
            value, size, height = self._built[node]
            self._size += size
        elif depth <= limits.DEPTH:
            before, outer, self._deepest = self._size, self._deepest, depth
            value = self._build(node, line, depth)
            self._size += 2
            height, self._deepest = self._deepest - depth, outer
            if node.anchor:
                self._built[node] = value, self._size - before, height
        else:
            height = 0
        self._deepest = max(self._deepest, depth + height)
        if self._deepest > limits.DEPTH:
            raise _fail(line, f"nested more than {limits.DEPTH} levels deep, or an alias refers to itself")
        if self._size > limits.DEFINITIONS_BYTES:
            raise _fail(line, f"with its aliases expanded this is past {limits.in_words(limits.DEFINITIONS_BYTES)}")
        return value

    def _build(self, node: Node, line: int, depth: int) -> Any:
        if isinstance(node, SequenceNode):
            return [self.build(item, depth + 1) for item in node.value]
        if isinstance(node, MappingNode):
            return self._mapping(node, depth)
        self._size += len(node.value)
        if node.tag in _TEXT:
            return _whole_characters(node.value, line)
        if node.tag not in _TYPED:
            raise _fail(line, f"the tag {node.tag} is not supported; put a value that starts with ! in quotes")
        try:
            value = self._constructor.construct_object(node)
        except (ValueError, KeyError):
            raise _fail(line, f"{node.value[:40]!r} cannot be read; put it in quotes if it is text") from None
        if isinstance(value, float) and not math.isfinite(value):
            raise _fail(line, f"{node.value} is not a JSON number; put it in quotes if it is text")
        return value

    def _mapping(self, node: MappingNode, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, member in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, ScalarNode):
                raise _fail(line, _QUOTE_TEMPLATE if isinstance(key, MappingNode) else "put this key in quotes")
            value = self.build(member, depth + 1)
            self._size += len(key.value)
            if key.tag == _TAG + "merge":
                for base in value if type(value) is list else [value]:
                    if type(base) is not dict:
                        raise _fail(line, "<< takes an alias of a mapping")
                    merged = base | merged
            elif key.value in own:
                raise _fail(line, f"the key {key.value!r} appears twice; keep one")
            else:
                own[_whole_characters(key.value, line)] = value
        return merged | own


def _whole_characters(text: str, line: int) -> str:
    """Joins the surrogate pairs that JSON-style escapes leave behind."""
    try:
        return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise _fail(line, "a \\u escape names half of a character") from None


def line_of(node: Node, path: Path) -> tuple[int, int]:
    """How many parts of the path exist under the node, and the line of the last that does."""
    line = node.start_mark.line
    for found, part in enumerate(path):
        if isinstance(node, MappingNode) and (pair := next((p for p in node.value if p[0].value == part), None)):
            line, node = pair[0].start_mark.line, pair[1]
        elif isinstance(node, SequenceNode) and isinstance(part, int) and part < len(node.value):
            node = node.value[part]
            line = node.start_mark.line
        else:
            return found, line + 1
    return len(path), line + 1
