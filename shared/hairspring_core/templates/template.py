"""Compiling strings, and the values that hold them, into functions of a scope."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache, reduce
from typing import Any

from jinja2 import nodes

from hairspring_core.templates import sandbox, syntax
from hairspring_core.templates.budget import collect, concatenate, with_shared_work
from hairspring_core.templates.lookup import Missing, Scope, TemplateError, member, plain
from hairspring_core.templates.masks import MASKED, check_unmasked, header_hint
from hairspring_core.values.data import as_text, excerpt

type Renderer = Callable[[Scope], Any]
type Path = tuple[Any, ...]

_FEW = 16  # so few values, each within the size limit, can be put together before the whole is measured


def _path(node: nodes.Node) -> Path | None:
    """("event", "data", "id") for event.data.id; None for anything but a chain of fixed lookups."""
    if isinstance(node, nodes.Name):
        return None if node.name == "null" else (node.name,)
    if isinstance(node, nodes.Getattr) and (head := _path(node.node)):
        return (*head, node.attr)
    if isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const) and (head := _path(node.node)):
        return (*head, node.arg.value)
    return None


def _paths(node: nodes.Node) -> Iterator[Path]:
    if path := _path(node):
        yield path
    else:
        for child in node.iter_child_nodes():
            yield from _paths(child)


class Expression:
    """One {{ … }}."""

    def __init__(self, node: nodes.Expr, source: str) -> None:
        self.paths = tuple(_paths(node))
        self.secrets = frozenset(str(path[1]) for path in self.paths if path[0] == "secrets" and len(path) > 1)
        self.is_url_encoded = isinstance(node, nodes.Filter) and node.name == "urlencode"
        self._node, self._source, self._path = node, source, _path(node)
        self.computes = self._path is None

    @cached_property
    def _evaluate(self) -> Renderer:
        return sandbox.evaluator(self._node)

    def __call__(self, scope: Scope) -> Any:
        if MASKED in scope:
            check_unmasked(self.paths, scope)
        try:
            if self._path is None:
                return self._evaluate(scope)
            value: Any = scope
            for name in self._path:
                value = member(value, name)
            return plain(value) if type(value) is Missing else value
        except Exception as error:  # filters and operators raise what they like over data that does not suit them
            cause = self._without_secrets(str(error), scope) if self.secrets else excerpt(str(error))
            raise TemplateError(f"in {excerpt(self._source, 120)!r}: {header_hint(self.paths, cause)}") from None

    def _without_secrets(self, cause: str, scope: Scope) -> str:
        """A filter's complaint could quote a secret in a form that no scrubber would recognise, and so could a
        computed name. Only the absence of something that the template itself spells out is safe to tell."""
        for path in self.paths:
            value: Any = reduce(member, path, scope)
            if type(value) is Missing and value._undefined_message == cause:
                return excerpt(cause)
        for node in nodes.List([self._node]).find_all((nodes.Const, nodes.Getattr)):
            absence = f"{node.attr if isinstance(node, nodes.Getattr) else getattr(node, 'value', '')!r} is missing"
            if cause.startswith(absence):
                return absence
        return "an expression that uses a secret failed"


def _computes_much(expressions: Iterable[Expression]) -> bool:
    return sum(expression.computes for expression in expressions) > 3


class Template:
    def __init__(self, source: str) -> None:
        parts = syntax.split(source) if "{{" in source else [source]
        self.parts = [part if isinstance(part, str) else Expression(part, source) for part in parts]
        self.expressions = [part for part in self.parts if isinstance(part, Expression)]
        # White space around a lone expression is how YAML's block styles end a line, and is not meant as text.
        lone = len(self.expressions) == 1 and source.rstrip("\n").endswith("}}") and source.startswith("{{")
        self.text = with_shared_work(self._text) if _computes_much(self.expressions) else self._text
        self.value: Renderer = self.expressions[0] if lone and self._only_line_ends() else self.text

    def _only_line_ends(self) -> bool:
        return not any(part.strip("\n") for part in self.parts if isinstance(part, str))

    def _text(self, scope: Scope) -> str:
        return concatenate(part if isinstance(part, str) else as_text(part(scope)) for part in self.parts)


@lru_cache(maxsize=20_000)
def compile_template(source: str) -> Template:
    return Template(source)


def compile_value(value: Any) -> Renderer:
    """Renders every string in a JSON value. The result may share parts with the scope, so treat it as read-only."""
    templates = (compile_template(string) for _, string in strings_in(value) if "{{" in string)
    render = _compile_value(value)
    return with_shared_work(render) if _computes_much(one for each in templates for one in each.expressions) else render


def _compile_value(value: Any) -> Renderer:
    count = sum("{{" in string for _, string in strings_in(value))
    if not count:
        return lambda _: value
    if type(value) is str:
        return compile_template(value).value
    if type(value) is list:
        items = [_compile_value(item) for item in value]
        if count > _FEW:
            return lambda scope: collect(item(scope) for item in items)
        return lambda scope: [item(scope) for item in items]
    if count > _FEW:
        render = _compile_value(list(value.values()))
        return lambda scope: dict(zip(value, render(scope), strict=True))
    members = [(name, _compile_value(item)) for name, item in value.items()]
    return lambda scope: {name: item(scope) for name, item in members}


def unrendered(value: Any, at: Path = ()) -> Iterator[tuple[Path, str]]:
    """Faults for what looks like a template, but that `compile_value` would pass on as it is."""
    if type(value) is str:
        if "{{" not in value and syntax.has_statement(value):
            yield at, syntax.NO_STATEMENTS
    elif type(value) in (list, dict):
        for name, item in enumerate(value) if type(value) is list else value.items():
            if "{{" in str(name):
                yield (*at, name), 'a key cannot hold a template; build the mapping in one: "{{ {event.id: 1} }}"'
            yield from unrendered(item, (*at, name))


def strings_in(value: Any, at: Path = ()) -> Iterator[tuple[Path, str]]:
    if type(value) is str:
        yield at, value
    elif type(value) in (list, dict):
        for name, item in enumerate(value) if type(value) is list else value.items():
            yield from strings_in(item, (*at, name))
