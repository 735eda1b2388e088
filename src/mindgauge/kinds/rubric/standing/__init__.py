"""A standing rubric: one list of criteria for many conversations, and the transcripts that it can judge."""
