"""The checks that span entries of a set of definitions: references, and whether schedules can fire."""
