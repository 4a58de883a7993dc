"""Tells people: turns what has happened into messages, and delivers them to contacts."""
