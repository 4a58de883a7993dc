"""Run control: which runs an action is for, and carrying it out."""
