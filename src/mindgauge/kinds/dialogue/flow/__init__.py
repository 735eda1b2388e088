"""Question flows: their table, the walk through it, and the score."""
