"""The notations that schedules are written in: cron, recurrence rules, days and public holidays."""
