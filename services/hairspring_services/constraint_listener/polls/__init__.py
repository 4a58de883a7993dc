"""Polls. The polls migration describes their two phases."""
