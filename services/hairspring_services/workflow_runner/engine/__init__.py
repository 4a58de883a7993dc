"""Carrying one run through its steps, and recording what became of it."""
