"""A trigger's schedule over its life: what is due, what was missed, and what has already run. Pure, like schedules/."""
