"""Dialogues with a simulated user, and question flows such as VERA-MH's."""
