"""Applies the definitions that `up` is given. An entry that its file has not changed keeps any edit made since."""

from pathlib import Path
from typing import Any

from hairspring.client import Client
from hairspring_core.definitions import document
from hairspring_core.definitions.document import Key
from hairspring_core.definitions.sources import Sources
from hairspring_core.values import data
from hairspring_services.cli import applying
from hairspring_services.cli.output import printable


def _entries(definitions: Any) -> dict[Key, Any]:
    return {key: data.identity(entry) for key, entry in document.check_entries(definitions).entries.items()}


async def apply_keeping_edits(client: Client, sources: Sources, paths: list[Path], memory: Path) -> None:
    """`memory` holds what the files said at the last start."""
    last = _entries(data.decode(memory.read_bytes())) if memory.exists() else {}
    wanted, stored = _entries(sources.document), _entries(await client.export()) if last else {}
    edited = [key for key in wanted if key in last and key in stored and stored[key] not in (last[key], wanted[key])]
    kept = {key for key in edited if wanted[key] == last[key]}
    entries = document.check_entries(sources.document).entries
    with applying.locating(sources):
        applied = await client.apply(document.nest({key: entry for key, entry in entries.items() if key not in kept}))
    (draft := memory.with_suffix(".new")).write_bytes(data.encode(document.nest(entries)))
    draft.replace(memory)
    print(f"Applied {', '.join(map(str, paths))}. {applying.summary(applied)}")
    for key in edited:
        name = printable(".".join(filter(None, key)))
        print(
            f"Kept the edit made to {name}; `apply` would undo it."
            if key in kept
            else f"Replaced the edit made to {name}, since its file changed."
        )
