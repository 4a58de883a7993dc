"""YAML 1.2 as JSON data, with the line of every key."""

import math
import re
from functools import cached_property
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from hairspring_core.definitions.problems import Path, Problem, unreadable
from hairspring_core.values import data, limits

_TAG = "tag:yaml.org,2002:"
_TYPED = {_TAG + name for name in ("int", "float", "bool", "null")}
_TEXT = {_TAG + name for name in ("str", "timestamp", "value", "merge")}
_SCALARS = _TEXT | _TYPED
_COLLECTIONS = {_TAG + "seq", _TAG + "map"}
_LINE_END = re.compile(r"\r\n?|\n")
_NOT_A_QUANTITY = re.compile(r"[+-]?0b|(\+|-?0)[0-9]")  # as a number, 01234 or +4930123 would lose its start
_FRACTION = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_QUOTE_TEMPLATE = 'put a value that starts with {{ in quotes: "{{ … }}"'


def line_at(text: str, position: int) -> int:
    return len(_LINE_END.findall(text, 0, position)) + 1


def compose(text: str) -> list[Node]:
    """The documents of a file."""
    reader = YAML(typ="safe", pure=True)
    reader.composer.warn_double_anchors = False  # YAML allows them
    try:
        return list(reader.compose_all(text))
    except MarkedYAMLError as error:
        marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
        lines = _LINE_END.split(text)
        near = " ".join(line for mark in marks for line in lines[mark.line : mark.line + 1])
        above = lines[marks[0].line - 1] if marks and 0 < marks[0].line <= len(lines) else ""
        problem = error.problem or error.context
        if "quoted scalar" in str(error.context) and "unexpected" in str(problem):
            raise unreadable(marks[-1].line + 1, "not valid YAML: a quote is never closed; close it") from None
        hints = (
            ("unknown escape" in str(problem), "put text that holds a backslash in single quotes"),
            ("\t" in near, "indent with spaces, not tabs"),
            ("```" in near, "remove the ``` lines that came with it from Markdown"),
            ("\xa0" in above + near, "replace the no-break space (U+00A0) here or just above with an ordinary one"),
            ("undefined alias" in str(problem) and "*/" not in near, "define it above with &, or quote a value with *"),
            (re.search(r"(?<![\"'])\{\{", near), "put a value that holds {{ … }} in quotes"),
            ("*" in near, 'put a value that holds * in quotes: "*/5 * * * *"'),
            ("flow" in str(error.context), "close every [ and {, and put text that holds one of []{},: in quotes"),
            (": " in near, "check the indentation, and put a value that holds ': ' in quotes"),
        )
        hint = next((f"; {remedy}" for applies, remedy in hints if applies), "")
        raise unreadable(marks[0].line + 1 if marks else None, f"not valid YAML: {problem}{hint}") from None
    except ReaderError as error:
        message = f"holds the control character U+{ord(text[error.position]):04X}; remove it"
        raise unreadable(line_at(text, error.position), message) from None
    except AssertionError, ValueError, OverflowError:  # the parser gives no place for these two faults
        found = re.search(r"%YAML(?! +1\.[12]\b)|\\U(?!000|0010)\w{8}", text)
        line = line_at(text, found.start()) if found else None
        raise unreadable(line, "not valid YAML 1.2: remove the %YAML directive or \\U escape") from None
    except RecursionError:
        raise unreadable(None, f"nested more than {limits.DEPTH} levels deep") from None


class Builder:
    """Turns nodes into data. An alias shares its anchor's value, and counts in full towards the size limit.

    Faults that leave the rest readable gather in `problems`; a limit raises InvalidDefinitions.
    """

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self._constructor = YAML(typ="safe", pure=True).constructor
        self._built: dict[Node, tuple[Any, int, int]] = {}
        self._size = 0
        self._deepest = 0

    @property
    def is_full(self) -> bool:
        return self._size > limits.DEFINITIONS_BYTES

    def _refuse(self, line: int, message: str) -> None:
        self.problems.append(Problem((), message, line=line))

    def build(self, node: Node, depth: int = 0) -> Any:
        if not depth:
            self._deepest = 0  # an earlier document's fault is not this one's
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
            raise unreadable(line, f"nested more than {limits.DEPTH} levels deep, or an alias refers to itself")
        if self.is_full:
            raise unreadable(
                line, f"with its aliases expanded this is past {limits.in_words(limits.DEFINITIONS_BYTES)}"
            )
        return value

    def _build(self, node: Node, line: int, depth: int) -> Any:
        if node.tag not in (_SCALARS if isinstance(node, ScalarNode) else _COLLECTIONS):
            self._refuse(line, f"the tag {node.tag} is not supported; put a value that starts with ! in quotes")
            return None
        if isinstance(node, SequenceNode):
            return [self.build(item, depth + 1) for item in node.value]
        if isinstance(node, MappingNode):
            return self._mapping(node, depth)
        self._size += len(node.value)
        # The parser takes 2027_01 and 0b11 for numbers, as YAML 1.1 did.
        if node.tag in _TEXT or "_" in node.value or _NOT_A_QUANTITY.match(node.value):
            return self._text(node)
        try:
            value = self._constructor.construct_object(node)
            str(value)  # Python refuses to print an integer of thousands of digits
        except ValueError, LookupError:
            self._refuse(line, f"{node.value[:40]!r} cannot be read; put it in quotes if it is text")
            return None
        if isinstance(value, float) and not math.isfinite(value):
            self._refuse(line, f"{node.value} is not a JSON number; put it in quotes if it is text")
        elif isinstance(value, float) and _FRACTION.fullmatch(node.value):
            return data.fraction(node.value)
        return value

    def _mapping(self, node: MappingNode, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, member in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, ScalarNode):
                self._refuse(line, _QUOTE_TEMPLATE if isinstance(key, MappingNode) else "put this key in quotes")
                continue
            value = self.build(member, depth + 1)
            self._size += len(key.value)
            if key.tag == _TAG + "merge":
                for base in value if type(value) is list else [value]:
                    if type(base) is dict:
                        merged.update({name: item for name, item in base.items() if name not in merged})
                    else:
                        self._refuse(line, "<< takes an alias of a mapping")
            elif (name := self._text(key)) in own:
                self._refuse(line, f"the key {name!r} appears twice; keep one")
            else:
                own[name] = value
        return merged | own

    def _text(self, node: Node) -> str:
        """Joins the surrogate pairs that JSON-style escapes leave behind."""
        text: str = node.value
        try:
            return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            self._refuse(node.start_mark.line + 1, "a \\u escape names half of a character; write the character itself")
            return ascii(text)


class Lines:
    """Finds the lines under a node. A collection is indexed once, when a path first leads through it."""

    def __init__(self, node: Node, start: Node | None = None) -> None:
        self._node, self._line = node, (start or node).start_mark.line + 1

    @cached_property
    def _children(self) -> dict[str | int, Lines]:
        if isinstance(self._node, MappingNode):
            return {key.value: Lines(member, key) for key, member in self._node.value if isinstance(key, ScalarNode)}
        return dict(enumerate(map(Lines, self._node.value))) if isinstance(self._node, SequenceNode) else {}

    def find(self, path: Path) -> int:
        """The line of the path, or of as much of it as is written out."""
        child = self._children.get(path[0]) if path else None
        return child.find(path[1:]) if child else int(self._line)
