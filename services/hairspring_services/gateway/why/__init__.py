"""why: what became of an event, a run or a trigger."""
