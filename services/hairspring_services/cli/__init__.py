"""The `hairspring` program."""
