"""When a defined schedule fires, and its life in a trigger: what is due, what was missed, and what has already run."""
