"""Holds runs until their counts and signals allow them, and answers steps that wait for a count."""
