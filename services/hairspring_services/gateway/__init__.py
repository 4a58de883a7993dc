"""The HTTP API and webhooks."""
