"""The Jinja environment, narrowed to expressions over data, with bounded arithmetic."""

from collections.abc import Callable
from typing import Any

from jinja2 import TemplateSyntaxError, nodes
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment
from jinja2.visitor import NodeTransformer

from hairspring.templates.filters import FILTERS, check_size
from hairspring.templates.lookup import Missing, Scope, TemplateError, member, plain
from hairspring.values.data import encode, suggest

_LARGEST_BITS = 4096
_NEVER = "\0\1\0"  # so that {# and {% are ordinary text


class _Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%"})

    def getattr(self, obj: Any, attribute: str) -> Any:
        return member(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        return member(obj, argument)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        left, right = plain(left), plain(right)
        if operator == "%" and type(left) is str:
            raise TemplateError("% does not format text; join the parts with ~")
        if operator == "*":
            for repeated, times in ((left, right), (right, left)):
                if type(repeated) in (str, list) and type(times) is int:
                    check_size(len(repeated if type(repeated) is str else encode(repeated)) * times)
        if type(left) is int and type(right) is int and operator != "%":
            bits = left.bit_length() * right if operator == "**" else left.bit_length() + right.bit_length()
            if bits > _LARGEST_BITS:
                raise TemplateError("the number would be too large")
        return super().call_binop(context, operator, left, right)


_sandbox = _Sandbox(
    undefined=Missing,
    optimized=False,
    keep_trailing_newline=True,
    comment_start_string=_NEVER + "#",
    block_start_string=_NEVER + "%",
)
_sandbox.filters = FILTERS
_sandbox.globals = {}
_sandbox.tests["null"] = _sandbox.tests["none"]


class _ToData(NodeTransformer):
    """Refuses what is not an expression over data, and gives the rest JSON's spelling."""

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        raise TemplateError("templates cannot call functions or methods; use a filter, as in {{ name | upper }}")

    def visit_Name(self, node: nodes.Name) -> nodes.Node:
        return nodes.Const(None, lineno=node.lineno) if node.name == "null" else node

    def visit_Filter(self, node: nodes.Filter) -> nodes.Node:
        if node.name not in FILTERS:
            raise TemplateError(f"there is no filter {node.name!r}{suggest(node.name, FILTERS)}")
        return self.generic_visit(node)

    def visit_Test(self, node: nodes.Test) -> nodes.Node:
        if node.name not in _sandbox.tests:
            raise TemplateError(f"there is no test {node.name!r}{suggest(node.name, _sandbox.tests)}")
        return self.generic_visit(node)

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        parts = nodes.List([self.visit(part) for part in node.nodes], lineno=node.lineno)
        return nodes.Filter(parts, "join", [], [], None, None, lineno=node.lineno)

    def visit_CondExpr(self, node: nodes.CondExpr) -> nodes.Node:
        node.expr2 = node.expr2 or nodes.Const("", lineno=node.lineno)
        return self.generic_visit(node)


def split(source: str) -> list[str | nodes.Expr]:
    """The literal text and the expressions of a template, in order."""
    try:
        return [
            part.data if isinstance(part, nodes.TemplateData) else _ToData().visit(part)
            for output in _sandbox.parse(source).find_all(nodes.Output)
            for part in output.nodes
        ]
    except TemplateSyntaxError as error:
        raise TemplateError(f"the template is malformed: {error.message}") from None
    except RecursionError:
        raise TemplateError("the template is nested too deeply") from None


def evaluator(expression: nodes.Expr) -> Callable[[Scope], Any]:
    assignment = nodes.Assign(nodes.Name("result", "store"), expression, lineno=1)
    try:
        template = _sandbox.from_string(nodes.Template([assignment], lineno=1).set_environment(_sandbox))  # type: ignore[arg-type]
    except (RecursionError, SyntaxError, MemoryError):
        raise TemplateError("the template is nested too deeply") from None

    def evaluate(scope: Scope) -> Any:
        context = template.new_context(scope, shared=True)  # type: ignore[arg-type]
        for _ in template.root_render_func(context):
            pass
        return plain(context.vars["result"])

    return evaluate
