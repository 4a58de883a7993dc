"""The audit log. An entry is written before its request is carried out, so that no crash leaves a change without one."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from aiohttp import web

from hairspring._batcher import Batcher
from hairspring_core.messages.api import Applied
from hairspring_core.store.access import audit
from hairspring_core.store.database import UNAVAILABLE, Database
from hairspring_services.gateway.access.roles import Caller

_TARGETS_KEPT, _TARGET_LENGTH = 1000, 300
_VERBS = {"PUT": "apply", "DELETE": "delete"}
_RENAMED = {
    "tokens": "tokens.create",
    "tokens.delete": "tokens.revoke",
    "drafts.save": "triggers.apply",
}


@dataclass(slots=True)
class AuditDetails:
    """What a request acted on. Names and counts only: never a secret, an input or an event's data."""

    targets: list[str] = field(default_factory=list)
    detail: str | None = None


_DETAILS = web.RequestKey("audit_details", AuditDetails)


def note(request: web.Request, *targets: str, detail: str | None = None) -> None:
    """Adds to the request's entry. A target is a section and a name, like triggers/nightly."""
    found = request.setdefault(_DETAILS, AuditDetails())
    found.targets += targets
    found.detail = detail or found.detail


def note_changes(request: web.Request, applied: Applied) -> Applied:
    counts = Counter(change.change for change in applied.changes)
    summary = ", ".join(f"{count:,} {change}" for change, count in counts.items()) or "no change"
    if applied.dry_run:
        note(request, detail=f"dry run: {summary}")
    else:
        targets = (f"{change.section}/{change.name}" for change in applied.changes)
        note(request, *targets, detail=f"{summary}; revision {applied.revision}")
    return applied


def action_of(method: str, path: str) -> str:
    """POST /v1/triggers/{name}/fire is triggers.fire, and so is its bulk form."""
    words = [part for part in path.split("/")[2:] if not part.startswith("{")]
    action = ".".join([*words, _VERBS[method]] if method in _VERBS else words)
    return _RENAMED.get(action, action)


def _storable(text: str) -> str:
    return text[:_TARGET_LENGTH].replace("\0", "\ufffd").encode(errors="replace").decode()


def _details_of(request: web.Request) -> tuple[list[str], int, str | None]:
    """The targets that are kept, how many there are in all, and the detail."""
    found = request.get(_DETAILS) or AuditDetails()
    named = (f"{request.path.split('/')[2]}/{value}" for value in request.match_info.values())
    targets = dict.fromkeys((*named, *found.targets))
    return list(map(_storable, islice(targets, _TARGETS_KEPT))), len(targets), found.detail and _storable(found.detail)


class Audit:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._opening, self._closing = Batcher(self._insert), Batcher(partial(audit.record_outcomes, database))

    async def open(self, request: web.Request, caller: Caller, via: str, action: str, status: int | None = None) -> int:
        entry = audit.NewEntry(caller.name, caller.role, via, request.remote, action, status, *_details_of(request))
        return (await self._opening.submit(entry))[id(entry)]

    async def close(self, request: web.Request, entry_id: int, status: int) -> None:
        with suppress(*UNAVAILABLE):  # the work is done, so its reply must go out; the entry stays without a status
            await self._closing.submit(audit.Outcome(entry_id, status, *_details_of(request)))

    async def _insert(self, entries: list[audit.NewEntry]) -> dict[int, int]:
        """Each entry's id by its identity, since two in a batch may be equal."""
        return dict(zip(map(id, entries), await audit.add_entries(self._database, entries), strict=True))
