"""Every route of the API."""

from hairspring_services.gateway.routes import (
    backfill,
    catalog,
    control,
    definitions,
    drafts,
    events,
    firing,
    hooks,
    incidents,
    queue_work,
    queues,
    runs,
    session,
    tokens,
    triggers,
    workers,
)

ROUTES = [
    *events.ROUTES,
    *hooks.ROUTES,
    *session.ROUTES,
    *tokens.ROUTES,
    *definitions.ROUTES,
    *triggers.ROUTES,
    *drafts.ROUTES,
    *catalog.ROUTES,
    *firing.ROUTES,
    *backfill.ROUTES,
    *runs.ROUTES,
    *control.ROUTES,
    *workers.ROUTES,
    *queues.ROUTES,
    *queue_work.ROUTES,
    *incidents.ROUTES,
]
