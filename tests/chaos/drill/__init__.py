"""Strikes a whole installation with faults under load, and checks what came of it. See docs/operations/guarantees.md."""
