"""Incidents, replicas and samples."""
