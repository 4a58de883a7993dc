"""Parsing a template, and refusing what is not an expression over data."""

import math
import re
from typing import Any

from jinja2 import Environment, TemplateSyntaxError, nodes

from hairspring_core.templates.filters import FILTERS
from hairspring_core.templates.lookup import TemplateError
from hairspring_core.templates.operators import TESTS
from hairspring_core.values import limits
from hairspring_core.values.data import suggest

NO_STATEMENTS = (
    "{% … %} statements are not supported; write an expression, like {{ 'a' if event.data.ok else 'b' }}, "
    "or {{ '{%' }} for the characters themselves"
)

_NEVER = "\ud800"  # no Unicode text holds this, so {# and {% are ordinary text to the parser
_parser = Environment(keep_trailing_newline=True, comment_start_string=_NEVER + "#", block_start_string=_NEVER + "%")
_STATEMENT = re.compile(r"\{%[-+]?\s*[A-Za-z]")
_RARE_SPACES = [chr(code) for code in range(0x2000, 0x200B)]
# Filters that are given the name of another filter or of a test: where that name is, and what it may be.
_NAMING: dict[str, tuple[int, str, dict[str, Any]]] = {
    "map": (0, "filter", FILTERS),
    **dict.fromkeys(("select", "reject"), (0, "test", TESTS)),
    **dict.fromkeys(("selectattr", "rejectattr"), (1, "test", TESTS)),
}


def has_statement(text: str) -> bool:
    start = _STATEMENT.search(text)
    return start is not None and "%}" in text[start.end() :]


def split(source: str) -> list[str | nodes.Expr]:
    """The literal text and the expressions of a template, in order."""
    # Jinja turns every line end into \n. White space of another kind carries each \r through it.
    stand_in = "\r"
    if "\r" in source:
        unused = (space for space in _RARE_SPACES if space not in source and f"u{ord(space):x}" not in source.lower())
        stand_in = next(unused, "\r")
    try:
        outputs = _parser.parse(source.replace("\r", stand_in)).body
    except TemplateSyntaxError as error:
        hint = NO_STATEMENTS if has_statement(source) else "write {{ '{{' }} for the characters themselves"
        raise TemplateError(f"the template is malformed: {str(error.message).rstrip('.')}; {hint}") from None
    except RecursionError:
        raise _too_deep() from None
    except ValueError:
        raise TemplateError("the template holds a number that is too large") from None
    parts: list[str | nodes.Expr] = []
    for part in (part for output in outputs if isinstance(output, nodes.Output) for part in output.nodes):
        parts.append(
            part.data.replace(stand_in, "\r") if isinstance(part, nodes.TemplateData) else _checked(part, stand_in)
        )
    if has_statement("x".join(part for part in parts if isinstance(part, str))):
        raise TemplateError(NO_STATEMENTS)
    return parts


def _too_deep() -> TemplateError:
    return TemplateError(f"the expression is nested or chained more than {limits.EXPRESSION_DEPTH} deep; split it up")


def _checked(expression: nodes.Expr, stand_in: str) -> nodes.Expr:
    level: list[nodes.Node] = [expression]
    for _ in range(limits.EXPRESSION_DEPTH):
        for node in level:
            _check(node)
            if isinstance(node, nodes.Const) and type(node.value) is str:
                node.value = node.value.replace(stand_in, "\r")
        if not (level := [child for node in level for child in node.iter_child_nodes()]):
            return expression
    raise _too_deep()


def _check(node: nodes.Node) -> None:
    if isinstance(node, nodes.Call):
        raise TemplateError("templates cannot call functions or methods; use a filter, as in {{ name | upper }}")
    if isinstance(node, nodes.Name) and node.name == "self":  # Jinja would give the template object
        raise TemplateError("'self' is not known here")
    if isinstance(node, nodes.Filter | nodes.Test):
        _check_name(node.name, *(("filter", FILTERS) if isinstance(node, nodes.Filter) else ("test", TESTS)))
        if node.dyn_args or node.dyn_kwargs:
            raise TemplateError("write each argument out; * and ** cannot spread them")
        if len({option.key for option in node.kwargs}) < len(node.kwargs):
            raise TemplateError(f"{node.name} is given one option twice")
        if node.name in _NAMING:
            place, kind, known = _NAMING[node.name]
            for argument in node.args[place : place + 1]:
                if not isinstance(argument, nodes.Const):  # or event data could choose what runs
                    raise TemplateError(f"{node.name} takes the name of a {kind}, in quotes")
                _check_name(str(argument.value), kind, known)
    if isinstance(node, nodes.Tuple) and any(isinstance(item, nodes.Slice) for item in node.items):
        raise TemplateError("a slice stands alone in its brackets, as in items[1:3]")
    if isinstance(node, nodes.Const):
        if type(node.value) is float and math.isinf(node.value):
            raise TemplateError("the template holds a number that is too large")
        if type(node.value) is str and re.search("[\ud800-\udfff]", node.value):
            raise TemplateError("a \\u escape names half of a character; write the character itself")


def _check_name(name: str, kind: str, known: dict[str, Any]) -> None:
    if name not in known:
        raise TemplateError(f"there is no {kind} {name!r}{suggest(name, known)}")
