"""Conversations whose replies a judge checks against weighted criteria."""
