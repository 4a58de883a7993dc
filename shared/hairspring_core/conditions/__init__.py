"""The `when` language: tests on paths into an event's data."""

from hairspring_core.conditions.condition import Condition, Finding

__all__ = ["Condition", "Finding"]
