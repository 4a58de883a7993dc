"""The audit log. An entry is written before its request is carried out, so that no crash leaves a change without one."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from aiohttp import web
from asyncpg import Record

from hairspring._batcher import Batcher
from hairspring_core.messages.access import AuditEntry
from hairspring_core.messages.api import Applied, Page
from hairspring_core.store.database import UNAVAILABLE, Database
from hairspring_core.values import data
from hairspring_services.gateway.access.roles import Caller
from hairspring_services.gateway.views.paging import instant, paged

_TARGETS_KEPT, _TARGETS_SHOWN, _TARGET_LENGTH = 1000, 100, 300
_VERBS = {"PUT": "apply", "DELETE": "delete"}
_RENAMED = {
    "tokens": "tokens.create",
    "tokens.delete": "tokens.revoke",
    "drafts.save": "triggers.apply",
}
# No wait for the disk: the change's own commit comes later in the same log, and takes the entry with it.
_UNHURRIED = "(select set_config('synchronous_commit', 'off', true)) unhurried"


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


def _details_of(request: web.Request) -> dict[str, Any]:
    found = request.get(_DETAILS) or AuditDetails()
    named = (f"{request.path.split('/')[2]}/{value}" for value in request.match_info.values())
    targets = dict.fromkeys((*named, *found.targets))
    return {
        "targets": list(map(_storable, islice(targets, _TARGETS_KEPT))),
        "count": len(targets),
        "detail": found.detail and _storable(found.detail),
    }


class Audit:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._opening, self._closing = Batcher(self._insert), Batcher(self._update)

    async def open(self, request: web.Request, caller: Caller, via: str, action: str, status: int | None = None) -> int:
        who = {"actor": caller.name, "role": caller.role, "via": via, "address": request.remote}
        entry: dict[str, Any] = {**who, "action": action, "status": status, **_details_of(request)}
        await self._opening.submit(entry)
        return int(entry["id"])

    async def close(self, request: web.Request, entry_id: int, status: int) -> None:
        with suppress(*UNAVAILABLE):  # the work is done, so its reply must go out; the entry stays without a status
            await self._closing.submit({"id": entry_id, "status": status, **_details_of(request)})

    async def _insert(self, entries: list[dict[str, Any]]) -> None:
        rows = await self._database.fetch(
            f"""insert into hairspring.audit (actor, role, via, address, action, targets, count, detail, status)
                select actor, role, via, address, action, targets, count, detail, status
                from json_populate_recordset(null::hairspring.audit, $1) with ordinality e, {_UNHURRIED}
                order by ordinality returning id""",
            data.encode(entries).decode(),
        )
        for entry, row in zip(entries, rows, strict=True):
            entry["id"] = row["id"]

    async def _update(self, entries: list[dict[str, Any]]) -> None:
        await self._database.execute(
            f"""update hairspring.audit a set (targets, count, detail, status) = (e.targets, e.count, e.detail, e.status)
                from json_populate_recordset(null::hairspring.audit, $1) e, {_UNHURRIED}
                where a.id = e.id and a.id = any($2)""",
            *(data.encode(entries).decode(), [entry["id"] for entry in entries]),
        )

    async def page(
        self, actor: str | None, action: str | None, target: str | None, before: int, size: int
    ) -> Page[AuditEntry]:
        rows = await self._database.fetch(
            f"""select id, at, actor, role, via, address, action, targets[:{_TARGETS_SHOWN}], count, detail, status
                from hairspring.audit
                where ($1::text is null or actor = $1) and ($2::text is null or action = $2)
                  and ($3::text is null or targets @> array[$3]) and id < $4
                order by id desc limit $5""",
            *(actor, action, target, before, size + 1),
        )
        return paged(rows, size, "id", _view)


def _view(row: Record) -> AuditEntry:
    return AuditEntry(str(row["id"]), instant(row["at"]), *row[2:])
