"""The mail server that e-mail leaves through."""

import re
from typing import Annotated, Literal

from msgspec import Meta

from hairspring_core.definitions.connections import File
from hairspring_core.definitions.fields import Faults, SecretName, Spec, Text, checked
from hairspring_core.definitions.scopes import template_faults
from hairspring_core.values.mailboxes import parse_mailbox

_PORTS = {"starttls": 587, "implicit": 465, "none": 25}


def _check_host(host: str) -> None:
    if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-fA-F.]*(:[0-9a-fA-F.]*){2,}", host):
        raise ValueError("takes a host, like smtp.example.com, with no scheme or template; the port has its own key")


def _check_address(text: str) -> None:
    if "{{" in text:
        raise ValueError("takes no template")
    parse_mailbox(text)


Address = Annotated[str, checked(_check_address, "an e-mail address")]


class Smtp(Spec, frozen=True, rename={"sender": "from"}):
    """A mail server. `password` is a secret's name. `tls` is `implicit` on port 465, and otherwise `starttls`."""

    host: Annotated[str, checked(_check_host, "a host")]
    sender: Address
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    tls: Literal["starttls", "implicit", "none"] | None = None
    ca_file: File | None = None
    username: Text | None = None
    password: SecretName | None = None
    connections: Annotated[int, Meta(ge=1, le=1000)] = 8

    @property
    def security(self) -> str:
        return self.tls or ("implicit" if self.port == _PORTS["implicit"] else "starttls")

    @property
    def port_in_use(self) -> int:
        return self.port or _PORTS[self.security]

    def faults(self) -> Faults:
        yield from template_faults(self.username, ("username",), {"secrets": None})
        if bool(self.username) != bool(self.password):
            yield (), "a login needs both username and password, which is the name of a secret"
        if self.tls == "none" and self.password:
            yield ("tls",), "would send the password unencrypted; use starttls or implicit"
        if self.tls == "none" and self.ca_file:
            yield ("ca_file",), "has no use without TLS"
