"""What a name may be, in definitions and among workers."""

import re

from hairspring import _limits

DEFAULT_POOL = "default"


_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def check_name(name: str) -> None:
    if not name.strip(". ") or name != name.strip() or _CONTROL.search(name):
        raise ValueError("a name needs some text besides dots, with no control character and no space at either end")
    if len(name) > _limits.NAME_LENGTH:
        raise ValueError(f"a name holds up to {_limits.NAME_LENGTH} characters")


def function_task(workflow: str) -> str:
    """The name of the task by which a worker serves a workflow's function."""
    return f"workflow:{workflow}"
