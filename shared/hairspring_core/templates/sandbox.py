"""The Jinja environment that evaluates expressions: data-only lookups, and every operation metered."""

from collections.abc import Callable
from typing import Any

from jinja2 import nodes, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment
from jinja2.visitor import NodeTransformer

from hairspring_core.templates.budget import SHARED_WORK, Budget, collect, concatenate, metered
from hairspring_core.templates.filters import FILTERS
from hairspring_core.templates.lookup import Missing, Scope, TemplateError, member, plain, text
from hairspring_core.templates.operators import ARITHMETIC, TESTS, calculate, compare, negated, number

_calculate = metered(calculate)


class _Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset(ARITHMETIC)
    intercepted_unops = frozenset("+-")
    context_class = Budget

    def getattr(self, obj: Any, attribute: str) -> Any:
        return member(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        return member(obj, argument)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        return _calculate(context, operator, left, right)

    def call_unop(self, context: Context, operator: str, arg: Any) -> Any:
        return negated(plain(arg)) if operator == "-" else number(plain(arg))


def _slice(value: Any, *bounds: Any) -> Any:
    if type(value) not in (list, str) or any(bound is not None and type(bound) is not int for bound in bounds):
        raise TemplateError("a slice takes a list or text, and whole numbers")
    return value[slice(*bounds)]


@pass_context
def _list(budget: Budget, items: list[Any]) -> Any:
    return budget.made(collect(items))


@pass_context
def _mapping(budget: Budget, flat: list[Any]) -> Any:
    flat = collect(flat)
    return budget.made(dict(zip(map(text, flat[::2]), flat[1::2], strict=True)))


_sandbox = _Sandbox(undefined=Missing, optimized=False)
_sandbox.globals = {}
_sandbox.tests = TESTS
# The names in brackets stand for syntax that Jinja would hand straight to Python. Templates cannot spell them.
_sandbox.filters = {
    **FILTERS,
    "(compare)": metered(compare),
    "(concat)": metered(lambda *parts: concatenate(map(text, parts))),
    "(slice)": metered(_slice),
    "(list)": _list,
    "(mapping)": _mapping,
}


def _through(name: str, value: nodes.Node, *arguments: nodes.Node) -> nodes.Node:
    return nodes.Filter(value, name, list(arguments), [], None, None, lineno=1)


class _ToData(NodeTransformer):
    """Sends Python's own operations through filters, which meter them and name a missing value."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        match node := super().generic_visit(node):
            case nodes.Name(name="null"):
                return nodes.Const(None)
            case nodes.Compare():
                rest = [part for operand in node.ops for part in (nodes.Const(operand.op), operand.expr)]
                return _through("(compare)", node.expr, *rest)
            case nodes.Concat():
                return _through("(concat)", *node.nodes)
            case nodes.Getitem(arg=nodes.Slice() as cut):
                bounds = (bound or nodes.Const(None) for bound in (cut.start, cut.stop, cut.step))
                return _through("(slice)", node.node, *bounds)
            case nodes.List() | nodes.Tuple():
                return _through("(list)", nodes.List(node.items))
            case nodes.Dict():
                flat = [part for pair in node.items for part in (pair.key, pair.value)]
                return _through("(mapping)", nodes.List(flat))
            case nodes.CondExpr(expr2=None):
                node.expr2 = nodes.Const("")
        return node


def evaluator(expression: nodes.Expr) -> Callable[[Scope], Any]:
    """Rewrites the expression in place."""
    assignment = nodes.Assign(nodes.Name("result", "store"), _ToData().visit(expression))
    template = _sandbox.from_string(nodes.Template([assignment]).set_lineno(1).set_environment(_sandbox))  # type: ignore[arg-type]
    run = template.root_render_func

    def evaluate(scope: Scope) -> Any:
        context = Budget(_sandbox, scope, None, {})  # type: ignore[arg-type]
        for _ in run(context):
            pass
        if shared := scope.get(SHARED_WORK):
            shared.spend(context.spent)
        return plain(context.vars["result"])

    return evaluate
