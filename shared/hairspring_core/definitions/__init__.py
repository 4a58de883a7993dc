"""The definitions language: its types, and reading and checking what users write."""
