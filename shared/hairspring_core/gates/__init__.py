"""The gates that an event passes on its way to becoming a run. All are pure: state and time are arguments."""
