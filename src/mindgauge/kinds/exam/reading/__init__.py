"""Reads exam tasks in any layout, and the open data of the same kinds."""
