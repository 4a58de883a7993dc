"""The page that an approval's link leads to. Opening it decides nothing, since mail scanners open links."""

from contextlib import suppress
from html import escape
from typing import Any

from aiohttp import web
from msgspec import UNSET

from hairspring_core.definitions.steps.approval import Approval, Field
from hairspring_core.messages.control import Decision
from hairspring_core.runs.approvals import link_in
from hairspring_core.store.admission.runners import installation_id
from hairspring_core.store.runs.approvals import approvals_of
from hairspring_core.values import data
from hairspring_services.gateway import forms
from hairspring_services.gateway.approvals.deciding import CLOSED, MOST_BYTES, decide, request_of
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.endpoint import as_refusal
from hairspring_services.gateway.web import Refusal, read_body

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _page(status: int, title: str, body: str = "") -> web.Response:
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    head += '<title>Approval</title><link rel="stylesheet" href="../console/approval.css">'
    text = f'<!doctype html><html lang="en"><head>{head}</head><body><main><h1>{escape(title)}</h1>{body}</main></body></html>'
    return web.Response(status=status, text=text, content_type="text/html", headers=_HEADERS)


def _control(name: str, field: Field, typed: Any) -> str:
    default = "" if field.default in (UNSET, None) else data.as_text(field.default)
    value = default if typed is None else data.as_text(typed)
    attributes = f'name="field:{escape(name)}"' + " required" * (field.default is UNSET)
    if (
        choices := {"true": "Yes", "false": "No"}
        if field.type == "boolean"
        else {each: each for each in field.choices or ()}
    ):
        options = (
            f'<option value="{escape(each)}"{" selected" * (each == value)}>{escape(label)}</option>'
            for each, label in ({"": ""} | choices).items()
        )
        control = f"<select {attributes}>{''.join(options)}</select>"
    else:
        kind = {"number": 'type="number" step="any"', "integer": 'type="number"'}.get(field.type, 'type="text"')
        control = f'<input {attributes} {kind} value="{escape(value)}">'
    return f"<label>{escape(field.description or name)}{control}</label>"


def _form(status: int, request: Approval, typed: dict[str, Any], fault: str = "") -> web.Response:
    controls = "".join(_control(name, field, typed.get(f"field:{name}")) for name, field in request.fields.items())
    return _page(
        status,
        "Approval needed",
        f'<p class="message">{escape(request.message)}</p>'
        + (f'<p role="alert">{escape(fault)}</p>' if fault else "")
        # The first button is the one that Enter presses, and a stray key must decide nothing.
        + f'<form method="post"><button disabled hidden></button>{controls}'
        f'<label>Comment (optional)<textarea name="comment">{escape(data.as_text(typed.get("comment", "")))}</textarea></label>'
        '<button name="decision" value="approve">Approve</button> '
        '<button name="decision" value="reject" formnovalidate>Reject</button></form>',
    )


def _decision(request: Approval, typed: dict[str, Any]) -> Decision:
    fields = {name: text for name in request.fields if (text := typed.get(f"field:{name}"))}
    for name, text in fields.items():
        if request.fields[name].type != "string":
            with suppress(ValueError):
                fields[name] = data.parse(data.as_bytes(text))
    return Decision(fields=fields, comment=data.as_text(typed.get("comment", "")))


def add_approval_page(app: web.Application, gateway: Gateway) -> None:
    async def serve(request: web.Request) -> web.Response:
        if not (link := link_in(request.match_info["token"], await installation_id(gateway.database))):
            raise Refusal(404, "This link is not one of Hairspring's. It may have been cut short.")
        found = [
            each for each in await approvals_of(gateway.database, link.run_id) if each.attempt_id == link.attempt_id
        ]
        if not found:
            raise Refusal(409, CLOSED)
        asked = request_of(found[0])
        if request.method != "POST":
            return _form(200, asked, {})
        typed = forms.url_encoded(await read_body(request, MOST_BYTES), request.content_type)
        if typed.get("decision") not in ("approve", "reject"):
            return _form(400, asked, typed, "Press Approve or Reject.")
        try:
            decided = await decide(
                gateway, link.run_id, found[0], typed["decision"] == "approve", link.contact, _decision(asked, typed)
            )
        except Refusal as refusal:
            if refusal.status != 400:
                raise
            return _form(400, asked, typed, refusal.detail)
        return _page(
            200, "Approved" if decided.approved else "Rejected", f'<p class="message">{escape(asked.message)}</p>'
        )

    async def handle(request: web.Request) -> web.Response:
        try:
            return await serve(request)
        except Exception as error:
            refusal = as_refusal(error, "/approvals")
            return _page(refusal.status, "Nothing was decided", f"<p>{escape(refusal.detail)}</p>")

    app.router.add_get("/approvals/{token}", handle)
    app.router.add_post("/approvals/{token}", handle)
