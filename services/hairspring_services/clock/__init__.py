"""Says when something is due: schedules, timers, lost leases and retention."""
