"""Templates: sandboxed Jinja expressions inside JSON values."""

from hairspring_core.templates.lookup import Scope, TemplateError
from hairspring_core.templates.template import (
    Expression,
    Renderer,
    Template,
    compile_template,
    compile_value,
    strings_in,
    unrendered,
)

__all__ = [
    "Expression",
    "Renderer",
    "Scope",
    "Template",
    "TemplateError",
    "compile_template",
    "compile_value",
    "strings_in",
    "unrendered",
]
