"""plan: what edited definitions would have done, beside the applied ones."""
