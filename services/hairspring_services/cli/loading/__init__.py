"""Bulk loading of queue items."""
