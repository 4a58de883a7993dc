"""Polls. The store's polls.sql describes their two phases."""
