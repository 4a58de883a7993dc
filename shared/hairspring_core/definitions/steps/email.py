"""The email step."""

from typing import Annotated

from msgspec import Meta

from hairspring_core.definitions.fields import Faults, Spec, Text, checked
from hairspring_core.definitions.steps.http import HeaderName, Scalar
from hairspring_core.values.mailboxes import parse_mailbox

MOST_RECIPIENTS = 100  # what RFC 5321 has every server accept

_OWN_KEYS = ("to", "cc", "bcc", "from", "subject")
_GENERATED = ("date", "message-id", "mime-version", "content-type", "content-transfer-encoding")


def _check_address(text: str) -> None:
    if "{{" not in text:
        parse_mailbox(text)


Address = Annotated[str, checked(_check_address, "an e-mail address")]
Addresses = Annotated[list[Address], Meta(min_length=1, max_length=MOST_RECIPIENTS)]


class Email(Spec, frozen=True, rename={"sender": "from"}):
    """Sends an e-mail through `settings.smtp`. Its output is `message_id`, `accepted` and `refused`."""

    to: Address | Addresses
    subject: Text
    body: Text | None = None
    html: Text | None = None
    sender: Address | None = None
    cc: Address | Addresses | None = None
    bcc: Address | Addresses | None = None
    headers: dict[HeaderName, Scalar] | None = None

    def faults(self) -> Faults:
        if self.body is None and self.html is None:
            yield (), "needs body, html or both"
        for name in self.headers or ():
            if name.lower() in _OWN_KEYS:
                yield ("headers", name), f"is set by the step's own key {name.lower()!r}"
            elif name.lower() in _GENERATED:
                yield ("headers", name), "is set by Hairspring"
