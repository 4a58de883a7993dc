"""How long a replica holds work without being heard from, and how often it renews its hold."""

LEASE_SECONDS = 6.0
RENEW_SECONDS = 1.5
