"""From verdicts to numbers. Pure functions, no I/O."""
