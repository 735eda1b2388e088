"""Builds the requests of the model and the judge, and reads their answers."""
