"""Changing what is applied: all or nothing, one revision at a time."""
