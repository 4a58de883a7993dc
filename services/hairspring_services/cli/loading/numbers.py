"""Numbers as people and spreadsheets write them."""

import math
import re
from decimal import Decimal

_GROUPING = re.compile(r"(?<=\d)[ \u00a0\u202f'’](?=\d{3}(?!\d))")
_CURRENCY = r"[A-Z]{0,2}\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|CZK|kr|zł|Kč"
_MONEY = re.compile(rf"(?P<sign>[+-]?)(?P<before>{_CURRENCY})\s?(?P<rest>.+)|(?P<amount>.+?)\s?(?P<after>{_CURRENCY})")
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}(\{group}\d{{3}})+|(?=\{mark}\d))(\{mark}\d+)?([eE][+-]?\d{{1,3}})?", re.ASCII
    )
    for mark, group in (".,", ",.")
}


def readings(cell: str) -> tuple[str | None, dict[str, Decimal]]:
    """Its currency, and its value under each decimal mark that it could have."""
    if len(cell) >= 300:
        return None, {}
    if cell.isdecimal() and cell.isascii():
        return None, dict.fromkeys(_NUMBERS, Decimal(cell))
    text, currency = _GROUPING.sub("", cell).replace("\u2212", "-"), None
    if not (text[-1:].isdigit() and text[:1].isdigit()) and (money := _MONEY.fullmatch(text)):
        text, currency = money["amount"] or money["sign"] + money["rest"], money["before"] or money["after"]
    values = {
        mark: Decimal(text.replace("," if mark == "." else ".", "").replace(mark, "."))
        for mark, pattern in _NUMBERS.items()
        if pattern.fullmatch(text)
    }
    return currency, {mark: value for mark, value in values.items() if math.isfinite(value)}
