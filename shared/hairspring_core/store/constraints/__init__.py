"""Signals and counts, and the runs that wait for them."""
