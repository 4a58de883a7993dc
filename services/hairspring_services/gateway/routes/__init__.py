"""Every route of the API."""

from hairspring_services.gateway.routes import definitions, events, firing, hooks, incidents, runs, triggers

ROUTES = [
    *events.ROUTES,
    *hooks.ROUTES,
    *definitions.ROUTES,
    *triggers.ROUTES,
    *firing.ROUTES,
    *runs.ROUTES,
    *incidents.ROUTES,
]
