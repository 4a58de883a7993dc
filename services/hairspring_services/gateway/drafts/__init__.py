"""Triggers while they are being edited."""
