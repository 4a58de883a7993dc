"""A service's life: its configuration, loops, health and clean stop."""
