"""A queue's JSON Schema. jsonschema is slow to import, so only a process that meets a schema does."""

from collections.abc import Iterable, Iterator
from typing import Any

from hairspring_core.definitions.problems import Path
from hairspring_core.values.arithmetic import as_fraction
from hairspring_core.values.data import excerpt, suggest


def _dialect(schema: Any) -> Any:
    from jsonschema import Draft202012Validator, validators

    named = type(schema.get("$schema")) is str
    return validators.validator_for(schema, default=Draft202012Validator) if named else Draft202012Validator


def schema_faults(schema: dict[str, Any]) -> Iterator[tuple[Path, str]]:
    from jsonschema import SchemaError
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    try:
        _dialect(schema).check_schema(schema)
    except SchemaError as error:
        yield tuple(error.absolute_path), f"is not JSON Schema: {excerpt(error.message)}"
        return
    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    waiting = [(root, Registry[Any]().resolver_with_root(root))]
    while waiting:
        part, resolver = waiting.pop()
        if type(part.contents) is not dict:
            continue
        waiting += [(inner, resolver.in_subresource(inner)) for inner in part.subresources()]
        for reference in filter(None, map(part.contents.get, ("$ref", "$dynamicRef"))):
            try:
                resolver.lookup(reference)
            except Unresolvable, ValueError:
                yield (
                    (),
                    f"refers to {excerpt(reference)!r}, which is not in it; nothing is fetched, so put it under $defs",
                )


def _multiple_of(validator: Any, step: Any, instance: Any, _: Any) -> Iterator[Any]:
    """By the digits. In binary fractions, 19.99 is no multiple of 0.01."""
    from jsonschema import ValidationError

    if validator.is_type(instance, "number") and as_fraction(instance) % as_fraction(step):
        yield ValidationError(f"{instance!r} is not a multiple of {step!r}")


class ItemSchema:
    def __init__(self, schema: dict[str, Any] | None) -> None:
        self._validator = None
        if schema:
            from jsonschema.validators import extend
            from referencing import Registry

            dialect = extend(_dialect(schema), {"multipleOf": _multiple_of})
            # An empty registry, because the default one would fetch a reference from the network.
            self._validator = dialect(schema, registry=Registry(), format_checker=dialect.FORMAT_CHECKER)

    def check(self, content: Any) -> None:
        """Raises ValueError, naming the field."""
        if self._validator is None:
            return
        from jsonschema.exceptions import best_match

        try:
            error = best_match(self._validator.iter_errors(content))
        except RecursionError:
            raise ValueError("data cannot be checked: the queue's schema refers to itself without end") from None
        except OverflowError:
            raise ValueError("data holds a number that is too large to check") from None
        if error is None:
            return
        if error.validator == "required" and type(error.validator_value) is list:
            name = next(name for name in error.validator_value if name not in error.instance)
            others = error.instance.keys() - error.schema.get("properties", {}).keys()
            near = suggest(name, others).replace("did you mean", "is it the one called")
            raise ValueError(f"{_field((*error.absolute_path, name))} is missing{near}")
        message = error.message.replace(shown := repr(error.instance), excerpt(shown, 60))
        raise ValueError(f"{_field(error.absolute_path)}: {excerpt(message, 300)}")


def _field(path: Iterable[str | int]) -> str:
    return excerpt("data" + "".join(f"[{part}]" if type(part) is int else f".{part}" for part in path))
