"""Tasks and workers."""
