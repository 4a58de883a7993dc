"""The evaluator's lease, its position and what its gates remember."""
