"""Which files a connection may name. Whoever applies definitions chooses the path and the host, so the machine decides."""

import os
from pathlib import Path

from yarl import URL

from hairspring_core.connectors.http import CallError

_SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_KUBERNETES = ("https://kubernetes.default.svc", "https://kubernetes.default.svc.cluster.local")


def permitted_path(path: str, origin: URL | None) -> str | None:
    """The path with its links followed, if it is, or lies in, one of HAIRSPRING_CONNECTION_FILES.

    A pod's service account needs no listing, but only for the API of its own cluster.
    """
    places = [place.strip() for place in os.environ.get("HAIRSPRING_CONNECTION_FILES", "").split(os.pathsep)]
    if origin and str(origin.origin()) in _KUBERNETES:
        places.append(_SERVICE_ACCOUNT)
    real = Path(os.path.realpath(path))
    return str(real) if any(place and real.is_relative_to(os.path.realpath(place)) for place in places) else None


def permitted_file(option: str, path: str, origin: URL | None = None) -> str:
    if real := permitted_path(path, origin):
        return real
    raise CallError(f"the {option} {path} is outside what HAIRSPRING_CONNECTION_FILES lists for the services", False)
