"""Schedules a run's calls: pace, retries, batches and the cost cap."""
