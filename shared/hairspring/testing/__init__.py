"""Tests of workflows and triggers, with skipped time."""

from hairspring.testing.sandbox import Sandbox, SandboxError

__all__ = ["Sandbox", "SandboxError"]
