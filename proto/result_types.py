"""Spells the API's replies as TypedDicts: the source of hairspring/types.py."""

import subprocess
import sys
from collections.abc import Iterable, Mapping
from inspect import cleandoc
from keyword import iskeyword
from typing import Any, get_args

from msgspec import inspect

_HEADER = '''"""The client's results, which are the API's JSON as plain dictionaries."""

# Generated from the API's types by `./dev proto`. Do not edit.

from typing import Any, Literal, NotRequired, TypedDict
'''
_PLAIN = {
    inspect.AnyType: "Any",
    inspect.BoolType: "bool",
    inspect.FloatType: "float",
    inspect.IntType: "int",
    inspect.NoneType: "None",
    inspect.RawType: "Any",
    inspect.StrType: "str",
}


class _Module:
    def __init__(self, aliases: Mapping[str, Any]) -> None:
        self.statements = [f"type {name} = Literal{list(get_args(alias))}" for name, alias in aliases.items()]
        self._aliases = {frozenset(get_args(alias)): name for name, alias in aliases.items()}
        self._declared: dict[str, type] = {}

    def spell(self, kind: inspect.Type) -> str:
        match kind:
            case inspect.Metadata():
                return self.spell(kind.type)
            case inspect.UnionType():
                return " | ".join(dict.fromkeys(map(self.spell, kind.types)))
            case inspect.LiteralType():
                return self._aliases.get(frozenset(kind.values), f"Literal{list(kind.values)}")
            case inspect.ListType() | inspect.VarTupleType():
                return f"list[{self.spell(kind.item_type)}]"
            case inspect.DictType():
                return f"dict[{self.spell(kind.key_type)}, {self.spell(kind.value_type)}]"
            case inspect.StructType():
                name = kind.cls.__name__
                if name not in self._declared:
                    self._declared[name] = kind.cls
                    self.statements.append(self._declaration(kind))
                if self._declared[name] is not kind.cls:
                    raise TypeError(f"{self._declared[name]} and {kind.cls} need different names")
                return name
            case _:
                return _PLAIN[type(kind)]

    def _declaration(self, struct: inspect.StructType) -> str:
        name, omits = struct.cls.__name__, struct.cls.__struct_config__.omit_defaults
        fields = {}
        for field in struct.fields:
            spelled = self.spell(field.type)
            fields[field.encode_name] = f"NotRequired[{spelled}]" if omits and not field.required else spelled
        if any(iskeyword(key) or not key.isidentifier() for key in fields):
            members = ", ".join(f"{key!r}: {kind}" for key, kind in fields.items()).replace(f"[{name}]", f"[{name!r}]")
            return f"{name} = TypedDict({name!r}, {{{members}}})"
        body = [f'"""{cleandoc(struct.cls.__doc__)}"""'] if struct.cls.__doc__ else []
        body += [f"{key}: {kind}" for key, kind in fields.items()]
        return f"class {name}(TypedDict):\n    " + "\n    ".join(body or ["pass"])


def module_text(replies: Iterable[type], aliases: Mapping[str, Any]) -> str:
    """Declares these Structs and all that they hold. `aliases` names the Literals that deserve a name."""
    module = _Module(aliases)
    for kind in inspect.multi_type_info(list(replies)):
        module.spell(kind)
    formatter = [sys.executable, "-m", "ruff", "format", "--line-length", "120", "-"]
    text = "\n".join([_HEADER, *module.statements])
    return subprocess.run(formatter, input=text, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
