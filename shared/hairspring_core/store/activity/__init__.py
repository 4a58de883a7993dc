"""Triggers that follow the runs of others."""
