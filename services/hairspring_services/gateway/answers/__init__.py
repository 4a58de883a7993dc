"""Retained events, why something did or did not fire, and what other definitions would have done."""
