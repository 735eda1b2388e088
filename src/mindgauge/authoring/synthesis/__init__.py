"""A model writes conversations to a plan."""
