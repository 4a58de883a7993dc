"""URL templates, in which a value stays text: it can add no path segment, query parameter or host."""

import re
from urllib.parse import quote

from hairspring_core.templates.lookup import Scope, TemplateError
from hairspring_core.templates.template import Expression, compile_template
from hairspring_core.values.data import as_text

_SCHEME = re.compile(r"^[A-Za-z][A-Za-z0-9+.-]*://")
_DOT_SEGMENT = re.compile(r"/\.\.?(?=/|$)")


class UrlTemplate:
    def __init__(self, source: str) -> None:
        self._parts = compile_template(source).parts
        self.data_chooses_host = False
        before = ""
        for part in self._parts:
            if isinstance(part, Expression) and not _past_host(before):
                self.data_chooses_host |= _uses_data(part)
            before += part if isinstance(part, str) else "x"

    def render(self, scope: Scope) -> str:
        url = outline = ""
        for index, part in enumerate(self._parts):
            if isinstance(part, str):
                url, outline = url + part, outline + part
                continue
            if (given := part(scope)) is None and "?" not in url:
                raise TemplateError("a value in the URL's host or path is null")
            value = "" if given is None else as_text(given)
            if index == 0:  # a whole URL, or its base
                url = outline = value
                continue
            past_host = _past_host(url)
            if not past_host and not self.data_chooses_host and _uses_data(part):
                raise TemplateError("the start of the URL names no host, so data would choose it")
            url += value if part.is_url_encoded else quote(value, safe="" if past_host else ":")
            outline += "x"
        if url != outline and _dot_segments(url) > _dot_segments(outline):
            raise TemplateError("a value of '.' or '..' would change the URL's path")
        return url


def _uses_data(expression: Expression) -> bool:
    return any(path[0] != "secrets" for path in expression.paths)


def _past_host(start: str) -> bool:
    return re.search("[^/?#][/?#]", _SCHEME.sub("", start)) is not None


def _dot_segments(url: str) -> int:
    return len(_DOT_SEGMENT.findall(re.split("[?#]", url, maxsplit=1)[0]))
