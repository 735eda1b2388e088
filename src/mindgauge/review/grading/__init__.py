"""Clinicians grade a sample of a run's replies, blind."""
