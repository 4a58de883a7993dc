"""E-mail addresses. One string is one mailbox, so that nothing in it can add a recipient."""

import re
from typing import NamedTuple

import idna

from hairspring_core.values.data import excerpt

_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_ADDRESS = re.compile(rf"{_ATOM}(\.{_ATOM})*@[\w-]+(\.[\w-]+)*")
_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_SEVERAL = re.compile(r"@[\w.-]+>?\s*[,;]")
_LONGEST = 1000


class Mailbox(NamedTuple):
    name: str
    address: str  # its domain is in ASCII

    def __str__(self) -> str:
        return f"{self.name} <{self.address}>" if self.name else self.address


def one_line(text: str) -> str:
    """With a space for each run of line breaks and other control characters."""
    return _BREAKS.sub(" ", text).strip()


def _in_ascii(domain: str) -> str:
    """By IDNA 2008. The standard library has IDNA 2003, which makes fass.example, another domain, of faß.example."""
    if not domain.isascii():
        return idna.encode(domain, uts46=True).decode()
    return domain.encode("idna").decode()  # this only checks the labels' lengths, and allows _


def parse_mailbox(text: str) -> Mailbox:
    """Reads `address` or `Any name <address>`. Raises ValueError."""
    if len(text) > _LONGEST:
        raise ValueError(f"an e-mail address with its name holds up to {_LONGEST:,} characters")
    if _SEVERAL.search(text):
        raise ValueError(f"{excerpt(text, 80)!r} is more than one e-mail address; write several as a list")
    name, address = "", text.strip()
    if address.endswith(">") and "<" in address:
        name, _, address = address[:-1].rpartition("<")
        name, address = one_line(name), address.strip()
        if len(name) > 1 and name[0] == name[-1] == '"':
            name = re.sub(r"\\(.)", r"\1", name[1:-1])
    local, _, domain = address.rpartition("@")
    try:
        if _ADDRESS.fullmatch(address) and len(address := f"{local}@{_in_ascii(domain)}") <= 254:
            return Mailbox(name, address)
    except UnicodeError:
        pass
    raise ValueError(f"{excerpt(text, 80)!r} is not an e-mail address, like ops@example.com or Ops <ops@example.com>")
