"""JSON data as YAML that reads back the same."""

from typing import Any, TextIO

from ruamel.yaml import YAML

from hairspring_core.values.data import Number

_TEXT, _FLOAT = "tag:yaml.org,2002:str", "tag:yaml.org,2002:float"


def write_yaml(value: Any, target: TextIO) -> None:
    writer = YAML()
    writer.width, writer.preserve_quotes = 120, True
    writer.indent(mapping=2, sequence=4, offset=2)
    # YAML folds the characters that it counts as line breaks, unless they are escaped.
    writer.representer.add_representer(
        str,
        lambda representer, text: representer.represent_scalar(_TEXT, text, '"' if not text.isprintable() else None),
    )
    writer.representer.add_representer(
        Number, lambda representer, number: representer.represent_scalar(_FLOAT, number.text)
    )
    writer.dump(value, target)
