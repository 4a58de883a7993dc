"""An e-mail, and its bytes. Whatever its values hold, they add no header, part or recipient.

`EmailMessage` is not used: it decodes what looks like an encoded word in a value, line breaks included.
"""

import base64
import binascii
import re
from dataclasses import dataclass, field
from email.header import Header
from email.utils import formatdate, quote

from hairspring_core.values.mailboxes import Mailbox, one_line, parse_mailbox

_LONGEST_LINE = 998
_LONGEST_HEADER = 4000
_LONGEST_NAME = 120  # so that it fits a line with its address, in any script
# Quoted-printable text cannot hold "=_".
_BOUNDARY = "=_hairspring"


@dataclass(slots=True)
class OutgoingEmail:
    key: str  # the same on every attempt; the Message-ID is made of it
    sender: Mailbox
    to: list[Mailbox]
    subject: str
    text: str | None
    html: str | None = None
    cc: list[Mailbox] = field(default_factory=list)
    bcc: list[Mailbox] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def message_id(self) -> str:
        return f"<{self.key}@{self.sender.address.rpartition('@')[2]}>"

    @property
    def recipients(self) -> list[str]:
        return list(dict.fromkeys(mailbox.address for mailbox in (*self.to, *self.cc, *self.bcc)))

    def encode(self, now: float) -> bytes:
        """Raises ValueError for a header that cannot be sent."""
        lines = [
            _mailboxes("From", [self.sender]),
            *(_mailboxes(name, boxes) for name, boxes in (("To", self.to), ("Cc", self.cc)) if boxes),
            _unstructured("Subject", self.subject),
            f"Date: {formatdate(now, usegmt=True)}",
            f"Message-ID: {self.message_id}",
            *(
                _mailboxes(name, [parse_mailbox(value)]) if name.lower() == "reply-to" else _unstructured(name, value)
                for name, value in self.headers.items()
            ),
            "MIME-Version: 1.0",
        ]
        parts = [_part(kind, text) for kind, text in (("plain", self.text), ("html", self.html)) if text is not None]
        if len(parts) > 1:
            lines += [f'Content-Type: multipart/alternative; boundary="{_BOUNDARY}"', ""]
            parts = [*(f"--{_BOUNDARY}\r\n{part}" for part in parts), f"--{_BOUNDARY}--"]
        return "\r\n".join((*lines, *parts)).encode()


def _part(kind: str, text: str) -> str:
    body = binascii.b2a_qp(re.sub(r"\r\n?", "\n", text).encode()).decode().replace("\n", "\r\n")
    return f"Content-Type: text/{kind}; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n{body}"


def _is_plain(text: str) -> bool:
    return text.isascii() and "=?" not in text


def _unstructured(name: str, value: str) -> str:
    if len(value := one_line(value)) > _LONGEST_HEADER:
        raise ValueError(f"the header {name} would hold {len(value):,} characters; the limit is {_LONGEST_HEADER:,}")
    if _is_plain(value) and len(name) + len(value) + 2 <= _LONGEST_LINE:
        return f"{name}: {value}"
    return f"{name}: " + Header(value, "utf-8", header_name=name).encode(linesep="\r\n")


def _mailboxes(name: str, mailboxes: list[Mailbox]) -> str:
    return f"{name}: " + ",\r\n ".join(
        f"{_phrase(box.name[:_LONGEST_NAME])} <{box.address}>" if box.name else box.address for box in mailboxes
    )


def _phrase(name: str) -> str:
    """One encoded word however long, since readers disagree on whether there is a space between two."""
    return f'"{quote(name)}"' if _is_plain(name) else f"=?utf-8?b?{base64.b64encode(name.encode()).decode()}?="
