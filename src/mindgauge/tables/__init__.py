"""Reads any user's file into rows. It knows nothing of tasks."""
