"""Audiences and their records."""
