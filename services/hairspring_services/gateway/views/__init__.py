"""Stored state, as the API shows it."""
