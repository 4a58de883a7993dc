"""The inbox, and what became of events."""
