"""Polls. migrations/0011_polls.sql describes their two phases."""
