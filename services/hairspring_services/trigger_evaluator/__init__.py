"""Turns events and requests into pending runs. The only place where runs are created."""
