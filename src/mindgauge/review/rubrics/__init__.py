"""Experts write and agree the criteria of new conversations."""
