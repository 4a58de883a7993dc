"""Records that are not a plain list: those of a queue, and those that are stored apart from their run."""
