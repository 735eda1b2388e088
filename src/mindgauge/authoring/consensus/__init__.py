"""Experts' votes become rubrics."""
