"""Claiming runs, and holding the lease that they are claimed under."""
