"""The numbered files in migrations/. docs/internals/store.md has the rules for writing one."""

import re
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from hairspring_core.config import ConfigError

FOLDER = Path(__file__).with_name("migrations")
_INDEX = re.compile(r"(create (?:unique )?index) concurrently (\w+) on hairspring\.(\w+) ([^;]+);?")


class MigrationError(ConfigError):
    """A migration was refused or rolled back. Those before it stay applied."""


class Index(NamedTuple):
    create: str
    name: str
    table: str
    definition: str


class Migration(NamedTuple):
    name: str
    text: str

    @property
    def checksum(self) -> str:
        return sha256(self.text.encode()).hexdigest()

    @property
    def concurrent_index(self) -> Index | None:
        """Set if the file is one `create index concurrently`."""
        found = _INDEX.fullmatch(re.sub(r"(?m)^--.*", "", self.text).strip())
        return Index(*found.groups()) if found else None


@cache
def migrations() -> dict[int, Migration]:
    """By number, in order."""
    found: dict[int, Migration] = {}
    for file in sorted(FOLDER.glob("*.sql")):
        if (number := int(file.name.partition("_")[0])) in found:
            raise MigrationError(f"The migrations {found[number].name} and {file.name} have the same number.")
        found[number] = Migration(file.name, file.read_text("utf-8"))
    return found
