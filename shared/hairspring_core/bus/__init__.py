"""NATS: the connection, hints between services, and the stream of events."""
