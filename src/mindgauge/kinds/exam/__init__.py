"""Exam questions, scored against a key or a reference answer."""
