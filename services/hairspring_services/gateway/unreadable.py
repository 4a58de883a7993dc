"""Stored definitions that this gateway cannot decode, as when a newer one has applied an option that it does not know."""

from collections.abc import Mapping

import msgspec

from hairspring_core.definitions.document import SECTIONS, Key, path_of
from hairspring_core.store.definitions.applying import Stored
from hairspring_core.values import data
from hairspring_services.gateway.web import Refusal

UNKNOWN_SECTION = "its section is unknown"
_DECODERS = {section: data.decoder(kind) for section, kind in SECTIONS.items()}


def cannot_read(key: Key | None, cause: object) -> Refusal:
    """A 503, so that the caller tries again, and may then reach a newer gateway."""
    what = f"the stored definition of {'.'.join(map(str, path_of(key)))}" if key else "something stored"
    return Refusal(
        503,
        f"This gateway cannot read {what}: {cause}. A newer release may have written it; ask again, or upgrade this gateway.",
    )


def unreadable_note(what: str, cause: object) -> str:
    """A clause, for an answer that shows all the rest."""
    return f"this gateway cannot read {what}, which a newer release may have written ({cause})"


def unreadable_entries(stored: Mapping[Key, Stored]) -> dict[Key, str]:
    """Each one's cause."""
    causes = {}
    for key, entry in stored.items():
        if key[0] not in _DECODERS:
            causes[key] = UNKNOWN_SECTION
            continue
        try:
            _DECODERS[key[0]].decode(entry.spec)
        except msgspec.ValidationError as error:
            causes[key] = str(error)
    return causes
