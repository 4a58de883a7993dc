"""Polls and their items."""
