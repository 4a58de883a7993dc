"""Says when something is due: timers, lost leases and retention."""
