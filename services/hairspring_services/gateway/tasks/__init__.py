"""Handing tasks to workers, and taking their results."""
