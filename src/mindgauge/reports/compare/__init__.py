"""Runs on the same tasks, side by side."""
