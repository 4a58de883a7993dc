"""Which waiting runs start now."""
