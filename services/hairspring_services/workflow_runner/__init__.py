"""Admits pending runs within their limits, and carries out their steps."""
