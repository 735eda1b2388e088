"""The engine and the store; the only place that schedules calls."""
