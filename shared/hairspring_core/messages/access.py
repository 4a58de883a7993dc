"""The bodies of the API for tokens, sessions and the audit log."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Role = Literal["admin", "operator", "viewer", "publisher", "scheduler", "worker"]
Ability = Literal["read", "act", "define", "administer"]
TokenState = Literal["active", "expired", "revoked"]
_Several = Annotated[list[str], Meta(min_length=1, max_length=100)]


class NewToken(Struct, forbid_unknown_fields=True):
    """`topics` limit a publisher, and `pools` a worker.
    A scheduler needs `workflows`, and its triggers belong to `owner`, else to its name.
    `expires` is a duration from now, or an instant."""

    name: str
    role: Role
    topics: _Several | None = None
    workflows: _Several | None = None
    pools: _Several | None = None
    owner: str | None = None
    expires: str | None = None


class TokenView(Struct):
    name: str
    role: Role
    state: TokenState
    topics: list[str] | None
    workflows: list[str] | None
    pools: list[str] | None
    owner: str | None
    created_by: str
    created_at: str
    expires_at: str | None
    revoked_at: str | None


class CreatedToken(TokenView):
    """`token` is shown this once."""

    token: str


class SignIn(Struct, forbid_unknown_fields=True):
    """One of the two."""

    token: str | None = None
    code: str | None = None


class Session(Struct):
    """Writes under the cookie send `csrf` as X-CSRF-Token. It is null for a caller with a bearer token."""

    name: str
    role: Role
    csrf: str | None
    may: list[Ability]


class SignedOut(Struct):
    pass


class SignInCode(Struct):
    """It works once. `path`, after the gateway's address, makes a link that signs in."""

    code: str
    path: str
    expires_at: str


class AuditEntry(Struct):
    """`targets` holds the first 100 of `count`. `status` is the reply's, and null until there has been one."""

    id: str
    at: str
    actor: str
    role: Role
    via: Literal["token", "session", "code"]
    address: str | None
    action: str
    targets: list[str]
    count: int
    detail: str | None
    status: int | None
