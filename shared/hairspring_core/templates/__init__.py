"""Templates: sandboxed Jinja expressions inside JSON values."""

from hairspring_core.templates.lookup import ZONE, Scope, TemplateError, in_zone, zone_of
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
    "ZONE",
    "Expression",
    "Renderer",
    "Scope",
    "Template",
    "TemplateError",
    "compile_template",
    "compile_value",
    "in_zone",
    "strings_in",
    "unrendered",
    "zone_of",
]
