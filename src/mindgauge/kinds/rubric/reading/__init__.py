"""Reads conversations and their criteria, in each format."""
