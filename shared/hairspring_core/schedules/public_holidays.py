"""Public holidays, from the `holidays` package, which is imported only once a calendar names a country."""

import warnings
from collections.abc import Mapping
from functools import cache, lru_cache

from hairspring_core.values.data import excerpt, suggest


@cache
def _countries() -> frozenset[str]:
    import holidays

    return frozenset(holidays.list_supported_countries())


def country_code(text: str) -> str:
    if text.upper() not in _countries():
        raise ValueError(
            f"no public holidays are known for {excerpt(text, 60)!r}; write an ISO 3166 code like DE or US"
        )
    return text.upper()


@lru_cache(maxsize=256)
def subdivision_code(country: str, text: str) -> str:
    import holidays

    code = country_code(country)
    known = holidays.country_holidays(code)
    names = {name: name for name in known.subdivisions} | dict(known.subdivisions_aliases)
    for name, subdivision in names.items():
        if text.casefold() in (name.casefold(), f"{code}-{name}".casefold()):
            return subdivision
    hint = suggest(text, names) or f"; it has {', '.join(known.subdivisions) or 'none'}"
    raise ValueError(f"{excerpt(text, 60)!r} is not a subdivision of {code}{hint}")


@lru_cache(maxsize=1024)
def public_holidays(country: str, subdivision: str | None, year: int) -> Mapping[int, str]:
    """Their names, by day."""
    import holidays

    subdiv = subdivision_code(country, subdivision) if subdivision else None
    # Searches pass through years beyond a country's tables, which the package would warn about on standard error.
    with warnings.catch_warnings(action="ignore"):
        found = holidays.country_holidays(country_code(country), subdiv=subdiv, years=year)
    return {day.toordinal(): name for day, name in found.items()}
